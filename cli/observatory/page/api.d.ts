// What the server sends. Times are milliseconds since the epoch.

type Stage = "dispatch" | "review" | "lookup" | "aggregate" | "decide" | "post";
type Tally = {
  calls: number;
  unpriced_calls: number;
  input_tokens: number;
  output_tokens: number;
  microdollars: number;
};
type Act = { who: string; when: string; why: string; operator: boolean; self_approved?: boolean; given_in?: string };
type Reason = { code: string; message: string; because?: Reason[] };
type Step = { stage: Stage | null; label: string; from: number; to: number };
type CodeLine = {
  kind: "context" | "added" | "removed";
  old: number | null;
  new: number | null;
  text: string;
  quoted: boolean;
};

interface Row {
  id: string;
  repository: string;
  subject: string;
  head: string;
  author: string;
  started: number;
  state: string;
  standing: "current" | "superseded" | "closed" | "merged";
  stage: Stage | null;
  answers: [number, number] | null;
  reason: string | null;
  next: "merge" | "rework" | "human" | "retry" | null;
  round: number | null;
  overruled: number;
  verdict_ms: number | null;
  cost: Tally;
}

interface Charts {
  median_ms: number | null;
  p95_ms: number | null;
  times: [number | null, number][];
  cost: Tally;
  spending: [number, number][];
  step_ms: number;
  holds: [string, number][];
  model_verdicts: number;
  overruled: number;
}

interface Counts {
  fixed: number;
  waived: number;
  withdrawn: number;
  open: number;
  fixed_percent: number | null;
}

type Group = Counts & { name: string };

interface Blockers {
  total: Counts;
  by_reviewer: Group[];
  by_severity: Group[];
  by_principle: Group[];
  waivers: { run: string; repository: string; subject: string; finding: Finding }[];
}

interface Overview {
  days: number;
  total: number;
  matched: number;
  unread: number;
  unreadable: number;
  cut: boolean;
  replaced: number | null;
  stages: { stage: Stage; count: number; runs: Row[] }[];
  charts: Charts;
  blockers: Blockers;
  runs: Row[];
}

interface Appeal {
  act: Act;
  outcome: string;
  reason: string;
  proof: { path: string; line: number | null; quote: string } | null;
}

interface Finding {
  id: string;
  status: string;
  severity: string | null;
  category: string;
  path: string | null;
  line: number | null;
  quote: string | null;
  cited_principle: string | null;
  description: string;
  suggested_fix: string | null;
  replacement?: { from_line: number; to_line: number; new_text: string };
  reviewers: string[];
  note: string | null;
  waiver: Act | null;
  appeal?: Appeal | null;
}

interface RunReport {
  reasons: Reason[];
  findings: Finding[];
  files: { path: string; status: string; reason?: string }[];
  reviewers: { name: string; models: string[]; model_verdict: string | null; vote: string; overruled: boolean }[];
  summary: string | null;
  lapsed?: string[];
  without_look_ups?: string;
  omitted: { findings: number; files: number };
}

interface Attempt {
  text: string;
  stopped: string | null;
  passed_over: string[];
  call: { model: string; input_tokens: number; output_tokens: number };
}

interface LookUpResult {
  asked: { kind: string; text?: string; path: string | null; from_line?: number | null; to_line?: number | null };
  excerpts: { path: string; first_line: number; lines: string[] }[];
  names: string[];
  note: string | null;
}

interface Turn {
  attempt: Attempt;
  served: { results: LookUpResult[]; unavailable: string | null } | null;
}

interface Heard {
  ballot: {
    id: string;
    reviewer: string;
    reply: "no_verdict" | { cast?: { says: string }; invalid?: string; missing?: string; unaffordable?: string };
  };
  remembered: boolean;
  turns: Turn[];
  attempts: Attempt[] | null;
}

interface Judged {
  path: string;
  act: Act;
  turns: Turn[];
  answer: Attempt | null;
}

interface Detail {
  row: Row;
  base_branch: string;
  successor: string | null;
  report: RunReport | null;
  timeline: Step[];
  code: Record<string, CodeLine[]> | null;
  answers: Heard[];
  answers_left_out: number;
  appeals: Judged[];
  rounds: { number: number; head: string; base_branch: string }[];
  waivers: { finding: string; act: Act }[];
  audits: { act: Act; what: string; answer: string }[];
}
