import { App } from "aws-cdk-lib";
import { SettingError } from "../lib/rules";
import { readSettings } from "../lib/settings";
import { GavelStack } from "../lib/stack";

try {
  const app = new App();
  new GavelStack(app, readSettings(app.node.getAllContext()));
} catch (error) {
  if (!(error instanceof SettingError)) throw error;
  console.error(`error: ${error.message}`);
  process.exitCode = 2;
}
