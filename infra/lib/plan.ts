// Everything that each function may reach. Its role and its variables are both made from this one table.

import type { SettingName } from "./settings";

export const STAGES = ["dispatch", "review", "lookup", "aggregate", "decide", "post"] as const;
export type Stage = (typeof STAGES)[number];
export type Grant = "read" | "write" | "redeliver";
export type SecretName = "apps" | "webhook" | "models";

export interface FunctionPlan {
  readonly name: string;
  readonly seconds: number;
  readonly megabytes: number;
  /** The size of `/tmp`, if it needs more than the 512 MB that are free. */
  readonly diskGibibytes?: number;
  readonly settings?: readonly SettingName[];
  /** The system tests read these lists, and fail a function that makes any other call. */
  readonly tableActions?: readonly string[];
  readonly consumes?: { readonly stage: Stage; readonly batchSize: number };
  readonly sendsTo?: readonly Stage[];
  /** The function that reads `models` is one that calls models. */
  readonly reads?: SecretName;
  /** The `token` function that it may invoke. */
  readonly invokes?: Grant;
  /** Set when it is a `token` function. */
  readonly serves?: Grant;
}

const RECORDS = ["GetItem", "PutItem"];
/** Only the budgets' counters are updated in place. */
const BUDGETS = "UpdateItem";
const ROSTER: SettingName[] = ["GAVEL_MODEL", "GAVEL_FAST_MODEL", "GAVEL_ALLOWED_MODELS", "GAVEL_PRICES"];
const PROVIDERS: SettingName[] = [
  ...ROSTER,
  "ANTHROPIC_BASE_URL",
  "ANTHROPIC_WORKSPACE_ID",
  "OPENAI_BASE_URL",
  "GAVEL_TIMEOUT_SECONDS",
];
/** `dispatch` plans calls with these, and `review` probes a model with them. */
const EFFORTS: SettingName[] = ["GAVEL_EFFORT", "GAVEL_MAX_EFFORT"];
const OPERATOR: SettingName[] = [
  ...EFFORTS,
  "BLOCKING_SEVERITY_THRESHOLD",
  "GAVEL_LAXEST_THRESHOLD",
  "GAVEL_RUN_BUDGET",
  "GAVEL_AUTHOR_DAILY_BUDGET",
  "GAVEL_INSTALLATION_DAILY_BUDGET",
  "GAVEL_SETTLE_SECONDS",
  "GAVEL_SHARD_BYTES",
  "GAVEL_DEADLINE_MINUTES",
];

function token(grant: Grant, seconds: number): FunctionPlan {
  const settings: SettingName[] = ["GITHUB_API_URL", "GAVEL_ALLOWED_OWNERS"];
  return { name: `token-${grant}`, seconds, megabytes: 256, settings, reads: "apps", serves: grant };
}

/** A function comes after any that it invokes. */
export const PLANS: readonly FunctionPlan[] = [
  token("read", 60),
  token("write", 60),
  token("redeliver", 180),
  {
    name: "intake",
    seconds: 20,
    megabytes: 256,
    tableActions: ["PutItem"],
    sendsTo: ["dispatch"],
    reads: "webhook",
  },
  {
    name: "dispatch",
    seconds: 600,
    megabytes: 1024,
    settings: ["GITHUB_API_URL", ...ROSTER, ...OPERATOR],
    tableActions: [...RECORDS, BUDGETS, "Query", "DeleteItem"],
    consumes: { stage: "dispatch", batchSize: 1 },
    sendsTo: ["dispatch", "review", "lookup", "aggregate", "post"],
    invokes: "read",
  },
  {
    name: "review",
    seconds: 900,
    megabytes: 128,
    settings: [...PROVIDERS, ...EFFORTS],
    tableActions: [...RECORDS, BUDGETS, "Query", "DeleteItem"],
    consumes: { stage: "review", batchSize: 1 },
    sendsTo: ["dispatch", "lookup", "aggregate", "post"],
    reads: "models",
  },
  {
    name: "lookup",
    seconds: 600,
    // Lambda gives one whole core at this size.
    megabytes: 1769,
    // It keeps up to 2 GiB of repositories, and may add one of 2 GiB to them.
    diskGibibytes: 5,
    settings: ["GITHUB_API_URL"],
    tableActions: [...RECORDS],
    consumes: { stage: "lookup", batchSize: 1 },
    sendsTo: ["dispatch", "review"],
    invokes: "read",
  },
  {
    name: "aggregate",
    seconds: 120,
    megabytes: 1024,
    tableActions: [...RECORDS, "Query"],
    consumes: { stage: "aggregate", batchSize: 5 },
    sendsTo: ["dispatch", "decide", "post"],
  },
  {
    name: "decide",
    seconds: 60,
    megabytes: 256,
    settings: PROVIDERS,
    tableActions: [...RECORDS, BUDGETS],
    consumes: { stage: "decide", batchSize: 5 },
    sendsTo: ["post"],
    reads: "models",
  },
  {
    name: "post",
    seconds: 120,
    megabytes: 256,
    settings: ["GITHUB_API_URL"],
    tableActions: [...RECORDS, "Query", "DeleteItem"],
    consumes: { stage: "post", batchSize: 5 },
    sendsTo: ["dispatch", "post"],
    invokes: "write",
  },
  {
    name: "sweep",
    seconds: 240,
    megabytes: 256,
    tableActions: [...RECORDS, "Query", "DeleteItem"],
    sendsTo: STAGES,
    invokes: "redeliver",
  },
];
