// One function with a role of its own. It is told of a resource only together with the permission to use it.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { Duration, RemovalPolicy, Size, Validations } from "aws-cdk-lib";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { PolicyDocument, PolicyStatement, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import * as lambda from "aws-cdk-lib/aws-lambda";
import { LogGroup } from "aws-cdk-lib/aws-logs";
import { Construct } from "constructs";
import { bedrockStatements } from "./bedrock";
import type { FunctionPlan, SecretName, Stage } from "./plan";
import type { StageQueues } from "./queues";
import { SettingError } from "./rules";
import { pick, type Settings } from "./settings";

export interface Resources {
  readonly settings: Settings;
  readonly table: ITable;
  readonly queues: Record<Stage, StageQueues>;
  readonly secretArns: Record<SecretName, string>;
  readonly functionNamed: (name: string) => lambda.IFunction;
}

const SECRET_VARIABLES: Record<SecretName, string> = {
  apps: "GAVEL_APP_SECRET",
  webhook: "GAVEL_WEBHOOK_SECRET",
  models: "GAVEL_MODEL_SECRET",
};
const CONSUME = ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:ChangeMessageVisibility", "sqs:GetQueueAttributes"];

export class GavelFunction extends Construct {
  readonly function: lambda.Function;

  constructor(scope: Construct, plan: FunctionPlan, resources: Resources) {
    super(scope, plan.name);
    const { settings, queues } = resources;
    const functionName = `${settings.GAVEL_STACK}-${plan.name}`;
    const logGroup = expiringLogs(this, `/aws/lambda/${functionName}`, settings);
    const { environment, statements } = access(plan, resources);
    statements.push(allow(["logs:CreateLogStream", "logs:PutLogEvents"], logGroup.logGroupArn));
    const role = new Role(this, "Role", {
      assumedBy: new ServicePrincipal("lambda.amazonaws.com"),
      inlinePolicies: { access: new PolicyDocument({ statements }) },
    });
    if (statements.some((statement) => statement.resources.some((arn) => arn === "*"))) {
      Validations.of(role).acknowledge({
        id: "AwsSolutions-IAM5",
        reason: "Conditions hold each wildcard to one inference profile, or to a subscription that Bedrock makes.",
      });
    }
    this.function = new lambda.Function(this, "Function", {
      functionName,
      runtime: lambda.Runtime.PROVIDED_AL2023,
      architecture: settings.GAVEL_ARCHITECTURE === "arm64" ? lambda.Architecture.ARM_64 : lambda.Architecture.X86_64,
      handler: "bootstrap",
      code: lambda.Code.fromAsset(zipOf(plan, settings)),
      timeout: Duration.seconds(plan.seconds),
      memorySize: plan.megabytes,
      ...(plan.diskGibibytes && { ephemeralStorageSize: Size.gibibytes(plan.diskGibibytes) }),
      role,
      logGroup,
      environment,
      // post sends back to dispatch, so every stage is in a loop that Lambda would cut after 16 rounds.
      recursiveLoop: plan.consumes && lambda.RecursiveLoop.ALLOW,
    });
    // Naming the role already orders the two, and cfn-lint objects to saying so twice.
    (this.function.node.defaultChild as lambda.CfnFunction).addDeletionOverride("DependsOn");
    if (plan.consumes) {
      const most = mostAtOnce(plan, settings);
      this.function.addEventSourceMapping("Source", {
        eventSourceArn: queues[plan.consumes.stage].queue.queueArn,
        batchSize: plan.consumes.batchSize,
        reportBatchItemFailures: true,
        ...(most && { maxConcurrency: most }),
      });
    }
  }
}

/** Each copy of `lookup` downloads a repository for itself, so there are few. Lambda's least limit is 2. */
function mostAtOnce({ name }: FunctionPlan, settings: Settings): number | undefined {
  const reviews = Number(settings.GAVEL_REVIEW_CONCURRENCY);
  return { review: reviews, lookup: Math.max(2, Math.ceil(reviews / 10)) }[name];
}

export function expiringLogs(scope: Construct, logGroupName: string, settings: Settings): LogGroup {
  const retention = Number(settings.GAVEL_LOG_DAYS);
  return new LogGroup(scope, "Logs", { logGroupName, retention, removalPolicy: RemovalPolicy.DESTROY });
}

interface Access {
  readonly environment: Record<string, string>;
  readonly statements: PolicyStatement[];
}

function access(plan: FunctionPlan, { settings, table, queues, secretArns, functionNamed }: Resources): Access {
  const environment = pick(settings, ["GAVEL_STACK", ...(plan.settings ?? [])]);
  const statements: PolicyStatement[] = [];
  const connect = (variable: string, address: string, actions: string[], arn: string): void => {
    environment[variable] = address;
    statements.push(allow(actions, arn));
  };
  const connectQueue = (stage: Stage, actions: string[]): void =>
    connect(`GAVEL_QUEUE_${stage.toUpperCase()}`, queues[stage].queue.queueUrl, actions, queues[stage].queue.queueArn);

  if (plan.tableActions) {
    const actions = plan.tableActions.map((action) => `dynamodb:${action}`);
    connect("GAVEL_TABLE", table.tableName, actions, table.tableArn);
  }
  for (const stage of plan.sendsTo ?? []) connectQueue(stage, ["sqs:SendMessage"]);
  if (plan.consumes) {
    const { deadLetters } = queues[plan.consumes.stage];
    connectQueue(plan.consumes.stage, CONSUME);
    connect("GAVEL_DEAD_LETTERS", deadLetters.queueUrl, ["sqs:SendMessage"], deadLetters.queueArn);
  }
  if (plan.reads) {
    const arn = secretArns[plan.reads];
    connect(SECRET_VARIABLES[plan.reads], arn, ["secretsmanager:GetSecretValue"], arn);
  }
  if (plan.reads === "models") statements.push(...bedrockStatements(settings));
  if (plan.invokes) {
    const token = functionNamed(`token-${plan.invokes}`);
    connect("GAVEL_TOKEN_FUNCTION", token.functionName, ["lambda:InvokeFunction"], token.functionArn);
  }
  if (plan.serves) environment.GAVEL_GRANT = plan.serves;
  return { environment, statements };
}

function allow(actions: string[], arn: string): PolicyStatement {
  return new PolicyStatement({ actions, resources: [arn] });
}

function zipOf(plan: FunctionPlan, settings: Settings): string {
  const zip = resolve(settings.GAVEL_ZIPS, `gavel-${plan.serves ? "token" : plan.name}`, "bootstrap.zip");
  if (existsSync(zip)) return zip;
  throw new SettingError(
    `${zip} does not exist: run \`cargo lambda build --release --output-format zip\`, or set GAVEL_ZIPS`,
  );
}
