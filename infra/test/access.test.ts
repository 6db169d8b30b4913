import assert from "node:assert/strict";
import { test } from "node:test";
import { Match, type Template } from "aws-cdk-lib/assertions";
import { environment, nameOf, permissions, reach, synth } from "./synth";

const template: Template = synth();

test("each function has its own role, and the role's inline policy is all that it has", () => {
  const functions = Object.values(template.findResources("AWS::Lambda::Function"));
  assert.equal(new Set(functions.map(({ Properties }) => JSON.stringify(Properties.Role))).size, 11);
  template.resourceCountIs("AWS::IAM::Role", 11);
  template.allResourcesProperties("AWS::IAM::Role", { ManagedPolicyArns: Match.absent() });
  for (const type of ["IAM::Policy", "IAM::ManagedPolicy", "SecretsManager::ResourcePolicy", "Lambda::Url"]) {
    template.resourceCountIs(`AWS::${type}`, 0);
  }
  assert.doesNotMatch(JSON.stringify(permissions(template)), /\*/);
});

test("only token can read an App key, and each other secret has only its own readers", () => {
  assert.deepEqual(reach(template, "secretsmanager:"), {
    "token-read": ["apps"],
    "token-write": ["apps"],
    "token-redeliver": ["apps"],
    intake: ["webhook"],
    review: ["models"],
    decide: ["models"],
  });
});

test("only post can invoke the write grant, and review and decide can invoke nothing", () => {
  assert.deepEqual(reach(template, "lambda:"), {
    dispatch: ["token-read"],
    lookup: ["token-read"],
    post: ["token-write"],
    sweep: ["token-redeliver"],
  });
  const invokers = Object.values(template.findResources("AWS::Lambda::Permission")).map(
    ({ Properties }) => `${Properties.Principal} ${nameOf(template, Properties.FunctionName)}`,
  );
  assert.deepEqual(invokers.sort(), ["apigateway.amazonaws.com intake", "events.amazonaws.com sweep"]);
});

test("each token function serves the grant that its caller is meant to have", () => {
  const grants = { dispatch: "read", lookup: "read", post: "write", sweep: "redeliver" };
  for (const [caller, grant] of Object.entries(grants)) {
    const token = nameOf(template, environment(template, caller).GAVEL_TOKEN_FUNCTION ?? {});
    assert.equal(environment(template, token).GAVEL_GRANT, grant);
  }
});

test("token reaches nothing but its keys and its log", () => {
  const reached = permissions(template).filter(({ holder }) => holder === "token-write");
  const resources = new Set(reached.map(({ resource }) => resource));
  assert.deepEqual(resources, new Set(["apps", "/aws/lambda/Gavel-token-write"]));
});

test("review can't reach a token, and lookup can't reach a model", () => {
  const full = synth({ GAVEL_MODEL: "bedrock/us.anthropic.big", ANTHROPIC_BASE_URL: "https://models.example.com" });
  const services = (name: string): string[] =>
    ["aws-marketplace:", "bedrock:", "lambda:", "secretsmanager:"].filter((service) => name in reach(full, service));
  assert.deepEqual(services("review"), ["aws-marketplace:", "bedrock:", "secretsmanager:"]);
  assert.deepEqual(reach(full, "secretsmanager:").review, ["models"]);
  assert.deepEqual(services("lookup"), ["lambda:"]);
  assert.doesNotMatch(Object.keys(environment(full, "review")).join(), /TOKEN|GITHUB|APP/);
  assert.doesNotMatch(Object.keys(environment(full, "lookup")).join(), /MODEL|ANTHROPIC|OPENAI|SECRET/);
});

test("each queue has exactly one consumer, which reports item failures", () => {
  const stages = ["aggregate", "decide", "dispatch", "lookup", "post", "review"];
  const sources = Object.values(template.findResources("AWS::Lambda::EventSourceMapping")).map(({ Properties }) =>
    [Properties.EventSourceArn, Properties.FunctionName].map((value) => nameOf(template, value)),
  );
  assert.deepEqual(
    sources.sort(),
    stages.map((stage) => [stage, stage]),
  );
  assert.deepEqual(reach(template, "sqs:Receive"), Object.fromEntries(stages.map((stage) => [stage, [stage]])));
  template.allResourcesProperties("AWS::Lambda::EventSourceMapping", {
    FunctionResponseTypes: ["ReportBatchItemFailures"],
  });
});

test("a function sends only along the pipeline and to its own dead letters", () => {
  assert.deepEqual(reach(template, "sqs:Send"), {
    intake: ["dispatch"],
    dispatch: ["aggregate", "dispatch", "dispatch-dead-letters", "lookup", "post", "review"],
    review: ["aggregate", "dispatch", "lookup", "post", "review-dead-letters"],
    lookup: ["dispatch", "lookup-dead-letters", "review"],
    aggregate: ["aggregate-dead-letters", "decide", "dispatch", "post"],
    decide: ["decide-dead-letters", "post"],
    post: ["dispatch", "post", "post-dead-letters"],
    sweep: ["aggregate", "decide", "dispatch", "lookup", "post", "review"],
  });
});

test("Bedrock is open only to review and decide, for the models that are named", () => {
  assert.deepEqual(reach(template, "bedrock:"), {});
  const named = synth({
    GAVEL_MODEL: "bedrock/us.anthropic.big,openai/other",
    GAVEL_FAST_MODEL: "bedrock/amazon.small",
  });
  const { review = [], decide, ...others } = reach(named, "bedrock:");
  assert.deepEqual([decide, others], [review, {}]);
  assert.deepEqual(review.map((arn) => /[a-z-]+\/[\w.*]+/.exec(arn)?.[0]).sort(), [
    "foundation-model/amazon.small",
    "foundation-model/anthropic.big",
    "inference-profile/us.anthropic.big",
  ]);
});

test("a profile of any geography is allowed as a profile, and a new account can subscribe to its model", () => {
  const named = synth({ GAVEL_MODEL: "bedrock/in.anthropic.big" });
  assert.match(JSON.stringify(reach(named, "bedrock:").review), /inference-profile\/in\.anthropic\.big/);
  assert.deepEqual(Object.keys(reach(named, "aws-marketplace:Subscribe")), ["review", "decide"]);
  const onlyThroughBedrock = Match.objectLike({
    Action: ["aws-marketplace:Subscribe", "aws-marketplace:ViewSubscriptions"],
    Condition: { StringEquals: { "aws:CalledViaLast": "bedrock.amazonaws.com" } },
  });
  const policy = Match.objectLike({ PolicyDocument: { Statement: Match.arrayWith([onlyThroughBedrock]) } });
  named.resourcePropertiesCountIs("AWS::IAM::Role", { Policies: [policy] }, 2);
});
