// Synthesizes the stack around empty zips, and reads the template as IAM would.

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { App } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { readSettings } from "../lib/settings";
import { GavelStack } from "../lib/stack";

const BINARIES = ["intake", "dispatch", "review", "lookup", "aggregate", "decide", "post", "token", "sweep"];
const EMPTY_ZIP = Buffer.concat([Buffer.from("PK\x05\x06"), Buffer.alloc(18)]);

const SCRATCH = mkdtempSync(join(tmpdir(), "gavel-infra-"));
process.on("exit", () => rmSync(SCRATCH, { recursive: true }));

function scratch(): string {
  return mkdtempSync(join(SCRATCH, "part-"));
}

function emptyZips(): string {
  const directory = scratch();
  for (const binary of BINARIES) {
    mkdirSync(join(directory, `gavel-${binary}`));
    writeFileSync(join(directory, `gavel-${binary}`, "bootstrap.zip"), EMPTY_ZIP);
  }
  return directory;
}

export function stack(context: Record<string, unknown> = {}): GavelStack {
  return new GavelStack(new App({ outdir: scratch() }), readSettings({ GAVEL_ZIPS: emptyZips(), ...context }));
}

export function synth(context: Record<string, unknown> = {}): Template {
  return Template.fromStack(stack(context));
}

interface Reference {
  Ref?: string;
  "Fn::GetAtt"?: [string, string];
}

/** The name of the resource that a template value refers to, without the stack's prefix. Anything else, as JSON. */
export function nameOf(template: Template, value: Reference): string {
  const target = template.toJSON().Resources[value.Ref ?? value["Fn::GetAtt"]?.[0] ?? ""];
  if (target === undefined) return JSON.stringify(value);
  const { FunctionName, QueueName, Name, LogGroupName } = target.Properties;
  return (FunctionName ?? QueueName ?? Name ?? LogGroupName ?? target.Type).replace(/^Gavel[-/]/, "");
}

export interface Permission {
  readonly holder: string;
  readonly action: string;
  readonly resource: string;
}

export function permissions(template: Template): Permission[] {
  const resources = template.toJSON().Resources;
  const found: Permission[] = [];
  for (const [id, { Properties }] of Object.entries(template.findResources("AWS::Lambda::Function"))) {
    const holder = nameOf(template, { Ref: id });
    for (const policy of resources[Properties.Role["Fn::GetAtt"][0]].Properties.Policies) {
      for (const { Action, Resource } of policy.PolicyDocument.Statement) {
        for (const action of [Action].flat()) {
          found.push(...[Resource].flat().map((arn) => ({ holder, action, resource: nameOf(template, arn) })));
        }
      }
    }
  }
  return found;
}

/** For each function that may call any action that starts with `prefix`, on what. */
export function reach(template: Template, prefix: string): Record<string, string[]> {
  const reached: Record<string, string[]> = {};
  for (const { holder, resource } of permissions(template).filter(({ action }) => action.startsWith(prefix))) {
    reached[holder] = [...(reached[holder] ?? []), resource].sort();
  }
  return reached;
}

export function environment(template: Template, name: string): Record<string, Reference> {
  const found = template.findResources("AWS::Lambda::Function", { Properties: { FunctionName: `Gavel-${name}` } });
  return Object.values(found)[0]?.Properties.Environment.Variables;
}
