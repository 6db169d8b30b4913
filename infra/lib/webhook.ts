// The one public entrance: POST /webhook, to intake.

import { Validations } from "aws-cdk-lib";
import { AccessLogFormat } from "aws-cdk-lib/aws-apigateway";
import { HttpApi, HttpMethod, HttpStage, LogGroupLogDestination } from "aws-cdk-lib/aws-apigatewayv2";
import { HttpLambdaIntegration } from "aws-cdk-lib/aws-apigatewayv2-integrations";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import { Construct } from "constructs";
import { expiringLogs } from "./function";
import type { Settings } from "./settings";

const PATH = "/webhook";
const ACCESS_LOG = {
  requestId: "$context.requestId",
  time: "$context.requestTime",
  route: "$context.routeKey",
  status: "$context.status",
  milliseconds: "$context.responseLatency",
  error: "$context.integrationErrorMessage",
};

export class Webhook extends Construct {
  readonly url: string;

  constructor(scope: Construct, intake: IFunction, settings: Settings) {
    super(scope, "Webhook");
    const api = new HttpApi(this, "Api", { apiName: settings.GAVEL_STACK, createDefaultStage: false });
    api.addRoutes({ path: PATH, methods: [HttpMethod.POST], integration: new HttpLambdaIntegration("Intake", intake) });
    new HttpStage(this, "Stage", {
      httpApi: api,
      autoDeploy: true,
      // Bounds what strangers can spend. sweep has GitHub send a refused delivery again.
      throttle: { rateLimit: 200, burstLimit: 1000 },
      accessLogSettings: {
        destination: new LogGroupLogDestination(expiringLogs(this, `/gavel/${settings.GAVEL_STACK}/api`, settings)),
        format: AccessLogFormat.custom(JSON.stringify(ACCESS_LOG)),
      },
    });
    Validations.of(api).acknowledge({
      id: "AwsSolutions-APIG4",
      reason: "GitHub signs the body, which an authorizer never sees. intake checks the signature before all else.",
    });
    this.url = `${api.apiEndpoint}${PATH}`;
  }
}
