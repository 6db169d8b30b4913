//! Lambda's REST API, as signed requests. Gavel makes four of its calls, and its SDK crate is the slowest of all to build.
//!
//! https://docs.aws.amazon.com/lambda/latest/api/API_Operations.html

use std::error::Error;
use std::time::{Duration, SystemTime};

use aws_config::SdkConfig;
use aws_sdk_sqs::config::{Credentials, ProvideCredentials};
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use aws_smithy_http_client::Connector;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorSettings};
use aws_smithy_types::body::SdkBody;
use aws_smithy_types::byte_stream::ByteStream;
use gavel_pipeline::Failure;
use http::{Method, Request, Response, StatusCode};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::clients::{CONNECT_TIMEOUT, TLS};
use crate::error::failure;

/// Outlasts the slowest `token` function.
const TIMEOUT: Duration = Duration::from_secs(190);
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
/// Credentials are fetched again this long before they expire.
const RENEWAL: Duration = Duration::from_mins(1);

type AnyError = Box<dyn Error + Send + Sync>;

pub(crate) struct LambdaApi {
    config: SdkConfig,
    connector: Connector,
    credentials: Mutex<Option<Credentials>>,
}

pub(crate) struct Invoked {
    /// Set if the function failed, and `payload` then describes the error.
    pub function_error: Option<String>,
    pub payload: Vec<u8>,
}

impl LambdaApi {
    pub fn new(config: SdkConfig) -> Self {
        let settings = HttpConnectorSettings::builder().connect_timeout(CONNECT_TIMEOUT).build();
        let connector = Connector::builder().connector_settings(settings).proxy_config(ProxyConfig::from_env());
        Self { config, connector: connector.tls_provider(TLS).build(), credentials: Mutex::default() }
    }

    pub async fn invoke(&self, function: &str, payload: Vec<u8>) -> Result<Invoked, Failure> {
        let (call, path) = ("lambda:InvokeFunction", format!("/2015-03-31/functions/{function}/invocations"));
        let reply = succeeded(call, self.send(call, Method::POST, &path, payload).await?)?;
        Ok(Invoked { function_error: header(&reply, "x-amz-function-error"), payload: reply.into_body() })
    }

    /// `call` is the IAM action. Gives null if there is no such resource.
    pub async fn get(&self, call: &str, path: &str) -> Result<Value, Failure> {
        let reply = self.send(call, Method::GET, path, Vec::new()).await?;
        if reply.status() == StatusCode::NOT_FOUND {
            return Ok(Value::Null);
        }
        serde_json::from_slice(succeeded(call, reply)?.body()).map_err(|error| failure(call, None, error))
    }

    /// Tries again after a throttle, a server's error or no reply, as the SDK does.
    async fn send(&self, call: &str, method: Method, path: &str, body: Vec<u8>) -> Result<Response<Vec<u8>>, Failure> {
        let is_busy = |status: StatusCode| status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error();
        for pause in PAUSES {
            match self.send_once(call, method.clone(), path, body.clone()).await {
                Ok(reply) if !is_busy(reply.status()) => return Ok(reply),
                Err(failure) if failure.is_permanent() => return Err(failure),
                _ => tokio::time::sleep(pause).await,
            }
        }
        self.send_once(call, method, path, body).await
    }

    async fn send_once(
        &self,
        call: &str,
        method: Method,
        path: &str,
        body: Vec<u8>,
    ) -> Result<Response<Vec<u8>>, Failure> {
        let exchange = async {
            let reply = self.connector.call(self.signed(method, path, body).await?.try_into()?).await?;
            let (head, body) = reply.try_into_http1x()?.into_parts();
            Ok::<_, AnyError>(Response::from_parts(head, ByteStream::new(body).collect().await?.to_vec()))
        };
        let replied = tokio::time::timeout(TIMEOUT, exchange).await.unwrap_or_else(|late| Err(late.into()));
        replied.map_err(|error| failure(call, None, error))
    }

    /// A profile may call SSO or STS for them, or start a program.
    async fn credentials(&self) -> Result<Credentials, AnyError> {
        let mut kept = self.credentials.lock().await;
        let is_fresh = |kept: &&Credentials| kept.expiry().is_none_or(|expiry| expiry > SystemTime::now() + RENEWAL);
        if let Some(fresh) = kept.as_ref().filter(is_fresh) {
            return Ok(fresh.clone());
        }
        let provider = self.config.credentials_provider().ok_or("no AWS credentials are configured")?;
        Ok(kept.insert(provider.provide_credentials().await?).clone())
    }

    async fn signed(&self, method: Method, path: &str, body: Vec<u8>) -> Result<Request<SdkBody>, AnyError> {
        let region = self.config.region().ok_or("no AWS region is configured")?.as_ref();
        let regional = format!("https://lambda.{region}.amazonaws.com");
        let url = format!("{}{path}", self.config.endpoint_url().unwrap_or(&regional).trim_end_matches('/'));
        let identity = self.credentials().await?.into();
        let params = SigningParams::builder().identity(&identity).region(region).name("lambda");
        let params = params.time(SystemTime::now()).settings(SigningSettings::default()).build()?;
        let signable = SignableRequest::new(method.as_str(), &url, std::iter::empty(), SignableBody::Bytes(&body))?;
        let (signature, _) = sign(signable, &params.into())?.into_parts();

        // As the SDK does, so that a record of calls says which function made this one.
        let app = self.config.app_name().map(|name| format!(" app/{name}")).unwrap_or_default();
        let request = Request::builder().method(method).uri(&url).header("x-amz-user-agent", format!("gavel{app}"));
        let mut request = request.body(SdkBody::from(body))?;
        signature.apply_to_request_http1x(&mut request);
        Ok(request)
    }
}

fn succeeded(call: &str, reply: Response<Vec<u8>>) -> Result<Response<Vec<u8>>, Failure> {
    if reply.status().is_success() {
        return Ok(reply);
    }
    // Such as `AccessDeniedException:http://internal.amazon.com/…`.
    let kind = header(&reply, "x-amzn-errortype").unwrap_or_else(|| format!("HTTP {}", reply.status().as_u16()));
    Err(failure(call, kind.split(':').next(), String::from_utf8_lossy(reply.body())))
}

fn header(reply: &Response<Vec<u8>>, name: &str) -> Option<String> {
    reply.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
}
