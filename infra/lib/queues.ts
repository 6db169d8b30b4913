// A stage's queue and its dead-letter queue.

import { Duration } from "aws-cdk-lib";
import { Queue, QueueEncryption } from "aws-cdk-lib/aws-sqs";
import { Construct } from "constructs";
import { PLANS, type Stage } from "./plan";

/** Above the 100 receives after which a stage gives a task up itself and shows a hold. */
const MAX_RECEIVE_COUNT = 105;
/** A task whose function died waits this long beyond the time-out. Throttled receives are cheap, with so many. */
const VISIBILITY_MARGIN_SECONDS = 60;

export class StageQueues extends Construct {
  readonly queue: Queue;
  readonly deadLetters: Queue;

  constructor(scope: Construct, stackName: string, stage: Stage) {
    super(scope, `${stage}-queues`);
    const consumer = PLANS.find((plan) => plan.consumes?.stage === stage);
    if (consumer === undefined) throw new Error(`no function consumes ${stage}`);
    const secured = { encryption: QueueEncryption.SQS_MANAGED, enforceSSL: true };
    this.deadLetters = new Queue(this, "DeadLetters", {
      ...secured,
      queueName: `${stackName}-${stage}-dead-letters`,
      retentionPeriod: Duration.days(14),
    });
    this.queue = new Queue(this, "Queue", {
      ...secured,
      queueName: `${stackName}-${stage}`,
      visibilityTimeout: Duration.seconds(consumer.seconds + VISIBILITY_MARGIN_SECONDS),
      deadLetterQueue: { queue: this.deadLetters, maxReceiveCount: MAX_RECEIVE_COUNT },
    });
  }
}
