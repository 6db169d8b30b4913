import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { Match, type Template } from "aws-cdk-lib/assertions";
import { Queue } from "aws-cdk-lib/aws-sqs";
import { AwsSolutionsChecks } from "cdk-nag";
import { environment, nameOf, stack, synth } from "./synth";

const template: Template = synth();

test("the table is on demand, expires items, can be restored and outlives the stack", () => {
  template.hasResource("AWS::DynamoDB::Table", {
    DeletionPolicy: "RetainExceptOnCreate",
    UpdateReplacePolicy: "Retain",
    Properties: {
      BillingMode: "PAY_PER_REQUEST",
      TimeToLiveSpecification: { AttributeName: "expires", Enabled: true },
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
    },
  });
});

test("a message stays hidden while its function runs, and dead-letters after the stage would have given up", () => {
  const resources = template.toJSON().Resources;
  for (const { Properties } of Object.values(template.findResources("AWS::Lambda::EventSourceMapping"))) {
    const queue = resources[Properties.EventSourceArn["Fn::GetAtt"][0]].Properties;
    const consumer = resources[Properties.FunctionName.Ref].Properties;
    assert.ok(queue.VisibilityTimeout > consumer.Timeout);
    assert.equal(queue.RedrivePolicy.maxReceiveCount, 105);
    assert.equal(
      `Gavel-${nameOf(template, queue.RedrivePolicy.deadLetterTargetArn)}`,
      `${queue.QueueName}-dead-letters`,
    );
    assert.equal(consumer.RecursiveLoop, "Allow");
  }
  template.allResourcesProperties("AWS::Lambda::Function", { ReservedConcurrentExecutions: Match.absent() });
});

test("a deployment has no value to write over a key", () => {
  for (const name of ["apps", "webhook", "models"]) {
    template.hasResourceProperties("AWS::SecretsManager::Secret", {
      Name: `Gavel/${name}`,
      SecretString: Match.absent(),
      GenerateSecretString: Match.absent(),
    });
  }
});

test("logs expire, sweep runs every five minutes, and every alarm reaches the topic", () => {
  template.resourcePropertiesCountIs("AWS::Logs::LogGroup", { RetentionInDays: 30 }, 12);
  template.hasResourceProperties("AWS::Events::Rule", { ScheduleExpression: "rate(5 minutes)" });
  const toTopic = { AlarmActions: [{ Ref: Match.stringLikeRegexp("Topic") }] };
  template.resourcePropertiesCountIs("AWS::CloudWatch::Alarm", { ...toTopic, Namespace: "AWS/SQS" }, 6);
  for (const MetricName of ["OverdueRuns", "BudgetNearlySpent", "VerdictDisagreements"]) {
    const metric = { Namespace: "Gavel", MetricName, Dimensions: [{ Name: "Stack", Value: "Gavel" }] };
    template.hasResourceProperties("AWS::CloudWatch::Alarm", { ...toTopic, ...metric });
  }
});

test("an alarm goes off when sweeps fail or are not started", () => {
  for (const [name, MetricName, ComparisonOperator, TreatMissingData] of [
    ["SweepFailing", "Errors", "GreaterThanThreshold", "notBreaching"],
    ["SweepStopped", "Invocations", "LessThanOrEqualToThreshold", "breaching"],
  ]) {
    template.hasResourceProperties("AWS::CloudWatch::Alarm", {
      AlarmName: `Gavel-${name}`,
      AlarmActions: [{ Ref: Match.stringLikeRegexp("Topic") }],
      Dimensions: [{ Name: "FunctionName", Value: { Ref: Match.stringLikeRegexp("^sweep") } }],
      MetricName,
      Statistic: "Sum",
      ComparisonOperator,
      Threshold: 0,
      TreatMissingData,
    });
  }
});

test("by default reviews take half of a new account's 10 functions", () => {
  const limit = (most: number): object => ({
    FunctionName: { Ref: Match.stringLikeRegexp("^review") },
    ScalingConfig: { MaximumConcurrency: most },
  });
  template.hasResourceProperties("AWS::Lambda::EventSourceMapping", limit(5));
  synth({ GAVEL_REVIEW_CONCURRENCY: 200 }).hasResourceProperties("AWS::Lambda::EventSourceMapping", limit(200));
});

test("only lookup has a larger disk, and it runs in few copies", () => {
  template.resourcePropertiesCountIs("AWS::Lambda::Function", { EphemeralStorage: Match.anyValue() }, 1);
  template.hasResourceProperties("AWS::Lambda::Function", {
    FunctionName: "Gavel-lookup",
    EphemeralStorage: { Size: 5120 },
  });
  for (const [reviews, lookups] of [
    [5, 2],
    [200, 20],
  ]) {
    synth({ GAVEL_REVIEW_CONCURRENCY: reviews }).hasResourceProperties("AWS::Lambda::EventSourceMapping", {
      FunctionName: { Ref: Match.stringLikeRegexp("^lookup") },
      ScalingConfig: { MaximumConcurrency: lookups },
    });
  }
});

test("a setting reaches the functions that use it, and only when it is set", () => {
  assert.equal(environment(template, "dispatch").GAVEL_RUN_BUDGET, undefined);
  template.allResourcesProperties("AWS::Lambda::Function", { Architectures: ["x86_64"] });
  const changed = synth({ GAVEL_RUN_BUDGET: 2.5, GAVEL_ARCHITECTURE: "arm64" });
  assert.equal(environment(changed, "dispatch").GAVEL_RUN_BUDGET, "2.5");
  assert.equal(environment(changed, "review").GAVEL_RUN_BUDGET, undefined);
  changed.allResourcesProperties("AWS::Lambda::Function", { Architectures: ["arm64"] });
});

test("a missing zip is refused with the command that builds it", () => {
  assert.throws(() => stack({ GAVEL_ZIPS: "nowhere" }), /nowhere.gavel-token.bootstrap\.zip .*cargo lambda build/);
});

test("cdk-nag objects to nothing, until something careless is added", () => {
  const gavel = stack({ GAVEL_MODEL: "bedrock/global.anthropic.big" });
  const objections = (): string[] =>
    new AwsSolutionsChecks().validateScope(gavel).violations.map(({ ruleName }) => ruleName);
  assert.deepEqual(objections(), []);
  new Queue(gavel, "Careless");
  assert.ok(objections().includes("AwsSolutions-SQS3"));
});

test("cfn-lint objects to nothing", () => {
  const full = synth({ GAVEL_MODEL: "bedrock/us.anthropic.big", GAVEL_ALARM_EMAIL: "alarms@example.com" });
  const lint = spawnSync("cfn-lint", [], { input: JSON.stringify(full.toJSON()), encoding: "utf8" });
  assert.equal(lint.error, undefined, "this test needs cfn-lint on the PATH: pip install cfn-lint");
  assert.equal(lint.status, 0, lint.stdout + lint.stderr);
});
