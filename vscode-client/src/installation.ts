// A private Python environment, with the server from the wheel that this extension carries.

import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { type ExtensionContext, ProgressLocation, window } from "vscode";
import { lookUp } from "./lookup";
import { showError } from "./wording";

export const BIN = process.platform === "win32" ? "Scripts" : "bin";
const PYTHONS = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "py"];

export class Installation {
  private readonly wheel: string;
  private readonly folder: string;
  private underWay: Thenable<boolean> | undefined;

  constructor(context: ExtensionContext) {
    const wheels = context.asAbsolutePath("dist/wheel");
    this.wheel = join(wheels, readdirSync(wheels)[0] ?? "");
    // One for each wheel, since a run that is under way still imports from the one that started it.
    const digest = createHash("sha256").update(readFileSync(this.wheel)).digest("hex");
    this.folder = join(context.globalStorageUri.fsPath, `server-${digest.slice(0, 12)}`);
  }

  /** Where its programs are, once it is complete. */
  get programs(): string | undefined {
    return existsSync(join(this.folder, "complete")) ? join(this.folder, BIN) : undefined;
  }

  /** Whether it worked. If not, the person has been told why. */
  async install(): Promise<boolean> {
    const options = { location: ProgressLocation.Notification, title: "Installing the Specflow language server" };
    this.underWay ??= window.withProgress(options, () =>
      this.build().then(
        () => true,
        (error) => {
          const lastWords = `${error.stderr || error.stdout || error.message}`.trim().split("\n").slice(-4).join(" ");
          void showError(`The server could not be installed. ${lastWords}`);
          return false;
        },
      ),
    );
    const worked = await this.underWay;
    this.underWay = undefined;
    return worked;
  }

  private async build(): Promise<void> {
    if (this.programs) return;
    mkdirSync(dirname(this.folder), { recursive: true });
    await this.run(await this.findPython(), "-m", "venv", "--clear", this.folder);
    // By its path. The name belongs to nobody on PyPI, so anybody could take it.
    await this.run(join(this.folder, BIN, "python"), "-m", "pip", "install", "--quiet", "--no-input", this.wheel);
    writeFileSync(join(this.folder, "complete"), "");
  }

  private async findPython(): Promise<string> {
    for (const name of PYTHONS) {
      const python = await lookUp(name);
      const asked = python && this.run(python, "-c", "import sys; sys.exit(sys.version_info < (3, 11))");
      if (python && asked && (await asked.catch(() => false))) return python;
    }
    throw new Error("It needs Python 3.11 or newer on PATH.");
  }

  /** Isolated, and away from the workspace, so that no file there is imported. */
  private run(python: string, ...args: string[]): Promise<unknown> {
    return promisify(execFile)(python, ["-I", ...args], { cwd: dirname(this.folder) });
  }
}
