//! Who gets an answer.

use gavel_observatory::Observatory;
use gavel_system_tests::World;
use reqwest::{Client, Method, Response, Url};

use crate::{SUM, newest};

async fn serve(world: &World) -> Url {
    let observatory = Observatory::bind(Box::new(world.table.clone()), "a test".into(), 7, 0).await.expect("a port");
    let url = observatory.url().parse().expect("a URL");
    tokio::spawn(observatory.serve());
    url
}

async fn ask(method: Method, url: &Url, path: &str, host: Option<&str>) -> Response {
    let client = Client::builder().no_proxy().build().expect("a client");
    let request = client.request(method, url.join(path).expect("a path"));
    if let Some(host) = host { request.header("host", host) } else { request }.send().await.expect("a reply")
}

#[tokio::test]
async fn only_a_get_with_the_token_under_its_own_name_is_answered() {
    let world = World::start();
    world.opens(SUM).await;
    let (url, other) = (serve(&world).await, serve(&world).await);
    let (port, run) = (url.port().unwrap(), format!("api/runs/{}", newest(&world).await.id));
    let wrong_token = format!("{}api/board", other.path());
    let part_of_token = format!("{}/api/board", &url.path()[..32]);
    for (method, path, host, status) in [
        (Method::GET, "api/board", None, 200),
        (Method::GET, &run, Some(format!("localhost:{port}")), 200),
        (Method::GET, "api/board", Some(format!("elsewhere.example:{port}")), 421),
        (Method::GET, "", Some(format!("localhost.example:{port}")), 421),
        (Method::GET, "", Some("127.0.0.1:1".into()), 421),
        (Method::GET, "/", None, 403),
        (Method::GET, "/api/board", None, 403),
        (Method::GET, "/main.js", None, 403),
        (Method::GET, &wrong_token, None, 403),
        (Method::GET, &part_of_token, None, 403),
        (Method::POST, "api/board", None, 405),
        (Method::DELETE, &run, None, 405),
        (Method::GET, "..%2FCargo.toml", None, 404),
        (Method::GET, "api/runs/unknown", None, 404),
        (Method::GET, "api/runs/a%23b", None, 400),
    ] {
        let response = ask(method, &url, path, host.as_deref()).await;
        assert_eq!(response.status(), status, "{path} as {host:?}");
        assert!(response.headers()["content-security-policy"].to_str().unwrap().starts_with("default-src 'none';"));
        assert!(!response.headers().contains_key("access-control-allow-origin"));
        let body = response.text().await.unwrap();
        assert_eq!(body.contains("acme/widgets"), status == 200, "{path}: {body}");
        assert!(!body.contains(url.path().trim_matches('/')));
    }
}
