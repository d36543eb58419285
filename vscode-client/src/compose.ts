// Compose.

import { Uri, window, workspace } from "vscode";
import type { Graphs } from "./graphs";
import type { Server } from "./server";
import { agentsOf } from "./setup";
import { asPlainText } from "./wording";
import { pickFolder } from "./workflows";

const TITLE = "Compose";

export async function compose(server: Server, graphs: Graphs): Promise<void> {
  const folder = await pickFolder();
  const agents = folder && (await agentsOf(server, folder));
  const agent = agents && (await pick(agents, "Choose the agent that builds"));
  const reviewer = agent && (await pick(agents, "Choose the agent that reviews"));
  if (!reviewer) return;
  const goal = await window.showInputBox({
    title: TITLE,
    prompt: "What is to be built? It is specified, built, verified and reviewed on a branch of its own.",
    ignoreFocusOut: true,
    validateInput: (text) => (text.trim() ? undefined : "It needs a goal."),
  });
  if (!goal) return;
  const permissions = workspace.getConfiguration("specflow.run").get("permissions");
  const run = await server.execute<{ uri: string }>("specflow.compose", {
    uri: `${folder}`,
    goal,
    agent,
    reviewer,
    permissions,
    confirm: true,
  });
  if (run) await graphs.show(Uri.parse(run.uri));
}

async function pick(agents: string[], placeHolder: string): Promise<string | undefined> {
  if (agents.length < 2) return agents[0];
  const choices = agents.map((id) => ({ id, label: asPlainText(id) }));
  return (await window.showQuickPick(choices, { title: TITLE, placeHolder }))?.id;
}
