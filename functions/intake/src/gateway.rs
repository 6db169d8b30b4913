//! API Gateway's payload format 2.0. The signature covers the bytes before the gateway encoded them.

use aws_lambda_events::apigw::ApiGatewayV2httpRequest;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::{Intake, Request, Response};

impl Intake {
    pub async fn answer(&self, request: ApiGatewayV2httpRequest) -> Value {
        let header = |name| request.headers.get(name).and_then(|value| value.to_str().ok());
        let text = request.body.as_deref().unwrap_or_default();
        let body =
            if request.is_base64_encoded { BASE64_STANDARD.decode(text).unwrap_or_default() } else { text.into() };
        let request = Request {
            event: header("x-github-event").unwrap_or_default(),
            delivery: header("x-github-delivery").unwrap_or_default(),
            signature: header("x-hub-signature-256"),
            body: &body,
        };
        let Response { status, message } = self.receive(&request).await;
        json!({ "statusCode": status, "headers": { "content-type": "text/plain" }, "body": message })
    }
}
