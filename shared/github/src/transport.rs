//! The only code here that touches the network or a timer. A request is sent once, and ends within
//! [`REQUEST_TIMEOUT`] unless it is a download.

use std::sync::OnceLock;
use std::time::Duration;

use async_trait::async_trait;
use gavel_pipeline::Failure;
use http::{Method, Request, Response};
use reqwest::Client;
use tokio::sync::mpsc::Sender;
use tokio::time::timeout;
use url::Url;

/// Covers connecting and the whole reply.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
/// Two downloads fit in one run of the `lookup` function. One that is slower would be as slow again.
const DOWNLOAD_TIMEOUT: Duration = Duration::from_mins(4);
/// GitHub may have to build an archive before it sends the first byte.
const LONGEST_SILENCE: Duration = Duration::from_mins(1);
/// GitHub serves no file above 100 MiB, but a job's log has no such bound.
const MAX_REPLY_MIB: usize = 101;

#[async_trait]
pub trait Transport: Send + Sync {
    /// Any reply is `Ok`, whatever its status. A redirect is not followed.
    async fn send(&self, request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>, Failure>;

    /// The same, but the body of a success goes to `chunks`, for as long as they are received.
    async fn download(
        &self,
        request: Request<Vec<u8>>,
        chunks: &Sender<Vec<u8>>,
    ) -> Result<Response<Vec<u8>>, Failure> {
        let mut response = self.send(request).await?;
        if response.status().is_success() {
            let _ = chunks.send(std::mem::take(response.body_mut())).await;
        }
        Ok(response)
    }

    /// Waits between two tries of a call.
    async fn pause(&self, span: Duration) {
        tokio::time::sleep(span).await;
    }
}

#[derive(Default)]
pub struct HttpTransport {
    plain: OnceLock<Client>,
    tls: OnceLock<Client>,
}

impl HttpTransport {
    pub fn new() -> Self {
        Self::default()
    }

    /// Loading the system's root certificates is slow, so it waits for the first `https` URL.
    fn client(&self, url: &Url) -> Result<&Client, Failure> {
        let secure = url.scheme() == "https";
        let slot = if secure { &self.tls } else { &self.plain };
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        let builder = Client::builder().redirect(reqwest::redirect::Policy::none()).read_timeout(LONGEST_SILENCE);
        let builder = if secure { builder } else { builder.tls_certs_only([]) };
        let client = builder.build().map_err(|error| Failure::permanent("TLS could not be set up").caused_by(error))?;
        Ok(slot.get_or_init(|| client))
    }

    async fn exchange(
        &self,
        request: Request<Vec<u8>>,
        chunks: Option<&Sender<Vec<u8>>>,
    ) -> Result<Response<Vec<u8>>, Failure> {
        let (head, body) = request.into_parts();
        let url = Url::parse(&head.uri.to_string()).map_err(not_a_url)?;
        let mut request = self.client(&url)?.request(head.method.clone(), url.clone()).headers(head.headers);
        if head.method != Method::GET {
            request = request.body(body);
        }
        read(&url, request.send().await.map_err(|error| unreachable(&url, error))?, chunks).await
    }
}

#[async_trait]
impl Transport for HttpTransport {
    async fn send(&self, request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>, Failure> {
        let late = || Failure::retry(format!("GitHub did not answer in {} seconds", REQUEST_TIMEOUT.as_secs()));
        timeout(REQUEST_TIMEOUT, self.exchange(request, None)).await.map_err(|_| late())?
    }

    async fn download(
        &self,
        request: Request<Vec<u8>>,
        chunks: &Sender<Vec<u8>>,
    ) -> Result<Response<Vec<u8>>, Failure> {
        let minutes = DOWNLOAD_TIMEOUT.as_secs() / 60;
        let late = || Failure::permanent(format!("a download from GitHub took more than {minutes} minutes"));
        timeout(DOWNLOAD_TIMEOUT, self.exchange(request, Some(chunks))).await.map_err(|_| late())?
    }
}

async fn read(
    url: &Url,
    mut reply: reqwest::Response,
    chunks: Option<&Sender<Vec<u8>>>,
) -> Result<Response<Vec<u8>>, Failure> {
    let mut whole = Response::new(Vec::new());
    *whole.status_mut() = reply.status();
    *whole.headers_mut() = reply.headers().clone();
    while let Some(chunk) = reply.chunk().await.map_err(|error| unreachable(url, error))? {
        if let Some(chunks) = chunks.filter(|_| whole.status().is_success()) {
            match chunks.send(chunk.into()).await {
                Ok(()) => continue,
                Err(_) => break,
            }
        }
        if whole.body().len() + chunk.len() > MAX_REPLY_MIB << 20 {
            return Err(Failure::permanent(format!("a reply from GitHub is larger than {MAX_REPLY_MIB} MiB")));
        }
        whole.body_mut().extend_from_slice(&chunk);
    }
    Ok(whole)
}

/// Names only the origin: the URL of a log or an archive is signed.
fn unreachable(url: &Url, error: reqwest::Error) -> Failure {
    let error = error.without_url();
    let cause = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
    let cause = cause.map(ToString::to_string).unwrap_or_default();
    Failure::retry(format!("no answer from GitHub at {}: {cause}", url.origin().ascii_serialization())).caused_by(error)
}

pub(crate) fn not_a_url(error: impl std::error::Error + Send + Sync + 'static) -> Failure {
    Failure::permanent("the GitHub API's address is not a URL").caused_by(error)
}
