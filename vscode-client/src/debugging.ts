// Registers `specflow dap`, so that F5 on a workflow needs no launch.json.

import { isAbsolute, join } from "node:path";
import {
  DebugAdapterExecutable,
  type DebugConfiguration,
  DebugConfigurationProviderTriggerKind,
  Disposable,
  debug,
  Uri,
  type WorkspaceFolder,
  workspace,
} from "vscode";
import type { Terminal } from "./messages";
import type { Server } from "./server";
import { showError } from "./wording";
import { activeWorkflow } from "./workflows";

const TYPE = "specflow";
const MOVES = ["continue", "next", "stepIn", "stepOut", "stepBack", "reverseContinue", "restartFrame"];

function launchOf(workflow: string, rehearse: boolean): DebugConfiguration {
  return { type: TYPE, request: "launch", name: rehearse ? "Debug Rehearsal" : "Debug Workflow", workflow, rehearse };
}

export async function debugWorkflow(file: Uri | undefined, rehearse: boolean): Promise<void> {
  if (file) await debug.startDebugging(workspace.getWorkspaceFolder(file), launchOf(file.fsPath, rehearse));
}

export async function debugRun(run: { id: string; path: string } | undefined): Promise<void> {
  if (!run) return;
  const configuration = { type: TYPE, request: "attach", name: "Debug Run", run: run.id, cwd: join(run.path, "..") };
  await debug.startDebugging(workspace.getWorkspaceFolder(Uri.file(run.path)), configuration);
}

export function provideDebugger(server: Server): Disposable {
  function resolveDebugConfiguration(_: unknown, given: DebugConfiguration): DebugConfiguration | undefined {
    if (given.request) return given;
    const file = activeWorkflow()?.uri.fsPath;
    if (!file) void showError("Open a workflow first.");
    return file ? { ...given, ...launchOf(file, false) } : undefined;
  }

  /** The server asks for what Run would ask. */
  async function withValues(folder: WorkspaceFolder | undefined, given: DebugConfiguration) {
    const cwd: string = given.cwd ?? folder?.uri.fsPath ?? join(`${given.workflow}`, "..");
    if (given.request !== "launch") return { ...given, cwd };
    const permissions = given.permissions ?? workspace.getConfiguration("specflow.run").get("permissions");
    const launch = { ...given, permissions, cwd: isAbsolute(cwd) || !folder ? cwd : join(folder.uri.fsPath, cwd) };
    const variables = await server.execute<object | null>("specflow.prepareLaunch", { launch });
    return variables ? { ...launch, variables } : undefined;
  }

  return Disposable.from(
    debug.registerDebugConfigurationProvider(TYPE, {
      resolveDebugConfiguration,
      resolveDebugConfigurationWithSubstitutedVariables: withValues,
    }),
    debug.registerDebugConfigurationProvider(
      TYPE,
      // biome-ignore lint/suspicious/noTemplateCurlyInString: VS Code replaces it
      { provideDebugConfigurations: () => [false, true].map((rehearse) => launchOf("${file}", rehearse)) },
      DebugConfigurationProviderTriggerKind.Dynamic,
    ),
    debug.registerDebugAdapterDescriptorFactory(TYPE, {
      async createDebugAdapterDescriptor() {
        const program = await server.execute<Terminal>("specflow.debugAdapter", {});
        return program && new DebugAdapterExecutable(program.command, program.args, { cwd: program.cwd });
      },
    }),
    debug.registerDebugAdapterTrackerFactory(TYPE, {
      createDebugAdapterTracker: () => ({
        // The adapter reads and restores files on disk, so it has to know which ones the editor holds other text for.
        onWillReceiveMessage(message: { command?: string; arguments?: { source?: { path?: string } } }) {
          const edited = workspace.textDocuments.filter(({ isDirty, uri }) => isDirty && uri.scheme === "file");
          const add = (more: object) => Object.assign(message, { arguments: { ...message.arguments, ...more } });
          if (MOVES.includes(message.command ?? "")) add({ unsaved: edited.map(({ uri }) => uri.fsPath) });
          if (message.command !== "setBreakpoints") return;
          add({ unsavedText: edited.find(({ uri }) => uri.fsPath === message.arguments?.source?.path)?.getText() });
        },
      }),
    }),
  );
}
