// Asks for the values of a workflow's variables.

import { window } from "vscode";
import type { NamedVariable } from "./messages";
import type { Ask } from "./protocol";
import { asPlainText } from "./wording";

const LINE_BREAK = "↵"; // an input box holds one line
const lastValues = new Map<string, string>();

export async function askVariables({ uri, variables }: Ask): Promise<Record<string, string> | null> {
  const values: Record<string, string> = {};
  for (const [index, variable] of variables.entries()) {
    const key = `${uri} ${variable.name}`;
    const place = variables.length > 1 ? ` (${index + 1}/${variables.length})` : "";
    const value = await ask(variable, lastValues.get(key) ?? variable.defaultValue, place);
    if (value === undefined) return null;
    values[variable.name] = value;
    // A default is not remembered, so that an edit to it shows at the next run.
    if (value === variable.defaultValue) lastValues.delete(key);
    else lastValues.set(key, value);
  }
  return values;
}

async function ask(variable: NamedVariable, offered: string, place: string): Promise<string | undefined> {
  const shown = offered.replace(/\r\n?|\n/g, LINE_BREAK);
  const meant = (typed: string) => (typed === shown ? offered : typed.replaceAll(LINE_BREAK, "\n"));
  const typed = await window.showInputBox({
    title: asPlainText(`${variable.title || variable.name}${place}`),
    prompt: asPlainText(variable.description || `The value of <${variable.name}>.`),
    placeHolder: variable.required ? undefined : "Optional",
    value: shown,
    ignoreFocusOut: true,
    validateInput: (text) => (variable.required && !meant(text).trim() ? "The run needs a value." : undefined),
  });
  return typed === undefined ? undefined : meant(typed);
}
