// One frame on the canvas.

/** @import { CanvasFrame, Page } from "./server" */
import { attempt, el, show } from "../../web/page/dom.js";
import { ARROWS, closeUp, draggable, pan, view } from "./camera.js";
import { ask, state, update } from "./state.js";

export class FrameView {
  #title = el("button", { className: "title", type: "button", title: "Drag to move. Double-click to zoom in." });
  #cover = el("div", "cover");
  #loaded = "";
  #styles = "";
  #home = "";
  /** The path of the page to which the person has followed a link. */
  #away = "";
  #pages = "";
  #isMoving = false;
  #scrollOwed = 0;
  scrolled = 0;
  // Its origin is not this page's, so with "allow-same-origin" it keeps its own storage and gains nothing of ours.
  iframe = el("iframe", { sandbox: "allow-scripts allow-same-origin allow-forms", referrerPolicy: "no-referrer" });
  element = el("section", "frame", this.#title, this.iframe, this.#cover);

  /** @param {CanvasFrame} frame */
  constructor(frame) {
    this.frame = frame;
    this.element.dataset.frame = frame.id;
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
    if (this.#away && pages !== this.#pages) this.#loaded = "";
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

  /** @param {string} path as the frame reports it */
  arriveAt(path) {
    if (path && !state.isPointing) this.#away = path === new URL(this.#home).pathname ? "" : path;
    this.#label();
  }

  /** To where it was before its reload. @param {boolean} isLoaded */
  scrollBack(isLoaded) {
    if (this.#scrollOwed) this.tell({ type: "scroll", y: this.#scrollOwed });
    if (isLoaded) this.#scrollOwed = 0;
  }

  /** @param {Page} page */
  #load({ path, stamp }) {
    const url = new URL(`${state.project?.origin}${path ?? "/"}`);
    // Projects of the original Specflow draw their own wireframe when asked like this.
    if (state.showsWireframes) url.searchParams.set("view", "wireframe");
    if (this.#home !== `${url}`) [this.#home, this.#away] = [`${url}`, ""];
    const wanted = path ? `${url} ${stamp}` : "";
    if (wanted === this.#loaded) return;
    this.#loaded = wanted;
    this.#scrollOwed ||= this.scrolled;
    // Taken out and put back, it loads anew even at the same address, and adds nothing to the browser's history.
    this.iframe.remove();
    if (!path) return;
    if (this.#away) url.pathname = this.#away;
    this.iframe.src = `${url}`;
    this.#title.after(this.iframe);
  }

  #label() {
    const { title, width, height } = this.frame;
    const note = this.#away ? "↩ back to its page" : `${Math.round(width)} × ${Math.round(height)}`;
    show(this.#title, [title, note], () => [el("span", "", title), el("small", "", note)]);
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
    if (this.#away) [this.#away, this.#loaded, this.scrolled] = ["", "", 0];
    update({ describing: this.frame.id, selected: null });
  }
}
