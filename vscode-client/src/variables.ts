// Asks for the values of a workflow's variables.

import { window } from "vscode";
import type { NamedVariable } from "./messages";
import type { Ask } from "./protocol";
import { asPlainText } from "./wording";

const LINE_BREAK = "↵"; // an input box holds one line
const lastValues = new Map<string, string>();

/** Says why a value does not fit a schema. */
type Check = (schema: object, value: string) => Promise<string | null>;

export async function askVariables(asked: Ask, check: Check): Promise<Record<string, string> | null> {
  const { uri, variables, remember = true } = asked;
  const kept = remember ? lastValues : new Map<string, string>();
  const values: Record<string, string> = {};
  for (const [index, variable] of variables.entries()) {
    const key = `${uri} ${variable.name}`;
    const place = variables.length > 1 ? ` (${index + 1}/${variables.length})` : "";
    const [offered, choices] = [kept.get(key) ?? variable.defaultValue, choicesOf(variable)];
    const value = await (choices ? pick(variable, choices, offered, place) : ask(variable, offered, place, check));
    if (value === undefined) return null;
    values[variable.name] = value;
    // A default is not remembered, so that an edit to it shows at the next run.
    if (value === variable.defaultValue) kept.delete(key);
    else kept.set(key, value);
  }
  return values;
}

/** As they would be typed. Null is the empty value. */
function choicesOf({ schema }: NamedVariable): string[] | undefined {
  const values = schema?.enum ?? (schema?.type === "boolean" ? [true, false] : undefined);
  if (!Array.isArray(values)) return undefined;
  return values.map((value) => (typeof value === "string" ? value : value === null ? "" : JSON.stringify(value)));
}

async function pick(
  variable: NamedVariable,
  choices: string[],
  offered: string,
  place: string,
): Promise<string | undefined> {
  const values = [...choices.filter((value) => value), ...(variable.required ? [] : [""])];
  // Enter takes the first row.
  const rows = [...values.filter((value) => value === offered), ...values.filter((value) => value !== offered)].map(
    (value) => ({
      label: value ? asPlainText(value) : "No value",
      description: value && value === variable.defaultValue ? "default" : "",
      value,
    }),
  );
  const chosen = await window.showQuickPick(rows, {
    title: asPlainText(`${variable.title || variable.name}${place}`),
    placeHolder: variable.description || `The value of <${variable.name}>.`,
    ignoreFocusOut: true,
  });
  return chosen?.value;
}

async function ask(variable: NamedVariable, offered: string, place: string, check: Check): Promise<string | undefined> {
  const shown = offered.replace(/\r\n?|\n/g, LINE_BREAK);
  const meant = (typed: string) => (typed === shown ? offered : typed.replaceAll(LINE_BREAK, "\n"));
  const typed = await window.showInputBox({
    title: asPlainText(`${variable.title || variable.name}${place}`),
    prompt: asPlainText(variable.description || `The value of <${variable.name}>.`),
    placeHolder: variable.required ? undefined : "Optional",
    value: shown,
    ignoreFocusOut: true,
    validateInput: async (text) => {
      if (!meant(text).trim()) return variable.required ? "The run needs a value." : undefined;
      const fault = variable.schema && (await check(variable.schema, meant(text)).catch(() => null));
      return fault ? asPlainText(fault) : undefined;
    },
  });
  return typed === undefined ? undefined : meant(typed);
}
