// One frame on the canvas.

/** @import { CanvasFrame, Page } from "./server" */
import { attempt, el, show } from "../../web/page/dom.js";
import { ARROWS, closeUp, draggable, pan, view } from "./camera.js";
import { FrameErrors } from "./frame-errors.js";
import { ask, state, tabNote, update } from "./state.js";

export class FrameView {
  #title = el("button", { className: "title", type: "button" });
  #cover = el("div", "cover");
  #loaded = "";
  #styles = "";
  /** The path that the manifest gives it. */
  #home = "";
  /** Where its page settled by itself, as by a redirect. */
  #landing = "";
  /** Where it has gone since, with the query and the hash. */
  #away = "";
  /** It was loaded at its own page, and has not settled yet. */
  #isLanding = false;
  /** It shows something that has no bridge, such as an image or another site. */
  #isLost = false;
  #lostTimer = 0;
  #note;
  #pages = "";
  #isMoving = false;
  #scrollOwed = 0;
  #scrolled = 0;
  // Its origin is not this page's, so with "allow-same-origin" it keeps its own storage and gains nothing of ours.
  iframe = el("iframe", { sandbox: "allow-scripts allow-same-origin allow-forms", referrerPolicy: "no-referrer" });
  element = el("section", "frame", this.#title, this.iframe, this.#cover);

  /** @param {CanvasFrame} frame */
  constructor(frame) {
    this.frame = frame;
    this.element.dataset.frame = frame.id;
    this.errors = new FrameErrors(frame.id);
    this.element.append(this.errors.element);
    this.#note = tabNote(`frame ${frame.id}`);
    [this.#home, this.#landing, this.#away, this.#scrolled] = this.#note.read() ?? ["", "", "", 0];
    this.iframe.onload = () => {
      this.tell({ type: "ping" });
      clearTimeout(this.#lostTimer);
      this.#lostTimer = setTimeout(() => this.#setLost(true), 1000);
    };
    draggable(
      this.#title,
      (x, y) => this.#shift(x / view.scale, y / view.scale),
      (hasMoved) => (hasMoved ? this.#store() : this.#describe()),
    );
    this.#title.onclick = ({ detail }) => detail || this.#describe(); // by a key
    this.#title.ondblclick = () => closeUp(this.frame);
    this.#title.onkeydown = ({ key }) => ARROWS[key] && this.#shift(20 * ARROWS[key][0], 20 * ARROWS[key][1]);
    this.#title.onkeyup = ({ key }) => ARROWS[key] && this.#store();
  }

  /** @param {CanvasFrame} frame */
  update(frame) {
    const { project, preview, showsWireframes, describing } = state;
    this.frame = this.#isMoving ? { ...frame, x: this.frame.x, y: this.frame.y } : frame;
    this.#place();
    this.iframe.title = frame.title;
    this.element.classList.toggle("described", describing === frame.id);
    const page = (showsWireframes && frame.wireframe) || frame.design;
    const fault = page.fault || (project?.isReact && preview.status !== "running" ? "The preview is not running." : "");
    this.#cover.hidden = !fault;
    show(this.#cover, fault, () => [fault]);
    // A link often leads to another frame's page, whose changes are not in this frame's stamp.
    const pages = `${project?.frames.map(({ design, wireframe }) => [design.stamp, wireframe?.stamp])}`;
    if ((this.#away || this.#isLost) && pages !== this.#pages) this.#loaded = "";
    this.#pages = pages;
    this.#load(fault ? {} : page);
    this.#label();
    if (this.#styles !== project?.styles) this.tell({ type: "restyle" });
    this.#styles = project?.styles ?? "";
  }

  /** @param {object} message */
  tell(message) {
    if (this.#loaded && this.iframe.isConnected)
      this.iframe.contentWindow?.postMessage({ specflow: true, ...message }, "*");
  }

  /** Its bridge has said something. */
  hear() {
    clearTimeout(this.#lostTimer);
    this.#setLost(false);
  }

  /** @param {string} page as the frame reports it @param {boolean} isLoaded */
  arriveAt(page, isLoaded) {
    if (this.#isLanding && !isLoaded && state.isPointing) this.#landing = page;
    const away = [this.#landing, this.#home].includes(page) ? "" : page;
    if (away !== this.#away && !isLoaded) [this.#scrolled, this.#scrollOwed] = [0, 0];
    this.#away = away;
    this.#remember();
    this.#label();
  }

  /** @param {number} y where the frame says that it is */
  scrollTo(y) {
    this.#scrolled = y;
    this.#remember();
  }

  /** To where it was before its reload. @param {boolean} isLoaded */
  scrollBack(isLoaded) {
    if (this.#scrollOwed) this.tell({ type: "scroll", y: this.#scrollOwed });
    if (isLoaded) [this.#scrollOwed, this.#isLanding] = [0, false];
  }

  #remember() {
    this.#note.write([this.#home, this.#landing, this.#away, this.#scrolled]);
  }

  /** @param {boolean} isLost */
  #setLost(isLost) {
    this.#isLost = isLost;
    this.#label();
  }

  /** @param {Page} page */
  #load({ path, stamp }) {
    if (path && path !== this.#home) [this.#home, this.#landing, this.#away] = [path, "", ""];
    const wanted = path ? `${path} ${stamp} ${state.showsWireframes}` : "";
    if (wanted === this.#loaded) return;
    [this.#loaded, this.#isLanding, this.#isLost] = [wanted, !this.#away, false];
    this.#scrollOwed ||= this.#scrolled;
    clearTimeout(this.#lostTimer);
    this.errors.clear();
    // Taken out and put back, it loads anew even at the same address, and adds nothing to the browser's history.
    this.iframe.remove();
    if (!path) return;
    const url = new URL(`${state.project?.origin}${this.#away || path}`);
    // Projects of the original Specflow draw their own wireframe when asked like this.
    if (state.showsWireframes) url.search += `${url.search ? "&" : ""}view=wireframe`;
    this.iframe.src = `${url}`;
    this.#title.after(this.iframe);
  }

  #label() {
    const [{ title, width, height }, isAway] = [this.frame, !!this.#away || this.#isLost];
    const note = isAway ? "back to its page" : `${Math.round(width)} × ${Math.round(height)}`;
    const at = this.#isLost ? "outside the design" : `at ${this.#away}`;
    this.#title.title = isAway ? `It is ${at}. Click to go back.` : "Drag to move. Double-click to zoom in.";
    // The arrow comes first, since a narrow frame has no room for the note.
    show(this.#title, [title, note], () => [el("span", "", isAway && "↩ ", title), el("small", "", note)]);
  }

  #place() {
    const { x, y, width, height } = this.frame;
    Object.assign(this.element.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
  }

  /** @param {number} x @param {number} y */
  #shift(x, y) {
    pan(0, 0); // so that the canvas is not fitted again under the pointer
    this.#isMoving = true;
    this.frame = { ...this.frame, x: this.frame.x + x, y: this.frame.y + y };
    this.#place();
  }

  async #store() {
    const [frame, x, y] = [this.frame.id, Math.round(this.frame.x), Math.round(this.frame.y)];
    await attempt(async () => {
      await ask("move", { frame, x, y });
      Object.assign(state.project?.frames.find(({ id }) => id === frame) ?? {}, { x, y });
    });
    this.#isMoving = false;
    update({ project: state.project });
  }

  #describe() {
    if (this.#away || this.#isLost) {
      [this.#away, this.#loaded, this.#scrolled, this.#scrollOwed] = ["", "", 0, 0];
      this.#remember();
    }
    update({ describing: this.frame.id, selected: null });
  }
}
