//! Where GitHub's pages are.

use gavel_github::site_url;
use gavel_pipeline::Failure;
use url::Url;

/// The web site that goes with an API.
pub(super) struct Site {
    url: Url,
}

impl Site {
    pub fn of(api_url: &str) -> Result<Self, Failure> {
        let wrong = |_| Failure::permanent("GITHUB_API_URL is not a URL");
        Ok(Self { url: Url::parse(&site_url(api_url)).map_err(wrong)? })
    }

    pub fn new_app(&self, org: Option<&str>, state: &str) -> Url {
        let owner = org.into_iter().flat_map(|org| ["organizations", org]);
        let mut url = self.page(owner.chain(["settings", "apps", "new"]));
        url.query_pairs_mut().append_pair("state", state);
        url
    }

    pub fn page<'a>(&self, path: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.clear().extend(path);
        }
        url
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_site_follows_from_the_api() {
        for (api, site) in [
            ("https://api.github.com", "https://github.com/"),
            ("https://api.acme.ghe.com/", "https://acme.ghe.com/"),
            ("https://api.acme.test/api/v3/", "https://api.acme.test/"),
        ] {
            assert_eq!(Site::of(api).unwrap().page([]).as_str(), site);
        }
    }

    #[test]
    fn an_organisation_stays_in_its_place_in_the_url() {
        let site = Site::of("https://api.github.com").unwrap();
        assert_eq!(site.new_app(None, "s").as_str(), "https://github.com/settings/apps/new?state=s");
        assert_eq!(site.new_app(Some("a/b?"), "s").path(), "/organizations/a%2Fb%3F/settings/apps/new");
    }
}
