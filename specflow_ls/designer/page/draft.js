// Keeps the unsent message on the server. The rest of the page only changes `text`, `chips`, `images` and `selected`.

/** @import { StoredDraft } from "./server" */
/** @import { Chip, Message, Place, Unsaved } from "./types" */
import { host } from "../../web/page/hosts.js";
import { here, placeOf, state, tabNote, update, watch } from "./state.js";

/** @param {unknown} one @param {unknown} other */
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
/** @param {Chip | null | undefined} chip */
const wishIn = (chip) => chip && [Object(chip).comment ?? "", Object(chip).changes ?? {}];
/** @param {Chip} chip */
const withoutElement = (chip) => ({ ...chip, element: null, isMissing: null });
const newId = () => `c${Math.random().toString(36).slice(2)}`;
const RETRY_MS = 1000;

/** One project's. It is what the server has, with the changes that the server has yet to hear of. */
class Draft {
  /** @type {StoredDraft | null} */
  stored = null;
  fault = "";
  #where = here();
  #note = tabNote("unsaved");
  /** @type {Unsaved} */
  unsaved = this.#note.read() ?? { chips: {}, removedImages: [] };
  /** Its requests go one at a time, so that a message has all that was attached before Send. @type {Promise<unknown>} */
  #queue = Promise.resolve();
  #retry = 0;

  /** @returns {Message} */
  get message() {
    const { text = "", chips = [], images = [] } = /** @type {Partial<Message>} */ (this.stored?.message ?? {});
    const byId = new Map([
      ...chips.map((chip) => /** @type {const} */ ([`${chip.id}`, chip])),
      ...Object.entries(this.unsaved.chips),
    ]);
    return {
      text: this.unsaved.text?.now ?? text,
      chips: [...byId].flatMap(([id, chip]) => (chip ? [{ ...chip, ...this.unsaved.moved?.[id] }] : [])),
      images: images.filter(({ file }) => !this.unsaved.removedImages.includes(file)),
    };
  }

  get hasUnsaved() {
    const { text, chips, moved, removedImages, selected } = this.unsaved;
    return (
      !!text || Object.keys({ ...chips, ...moved }).length > 0 || removedImages.length > 0 || selected !== undefined
    );
  }

  /** The feed and the replies may overtake each other. @param {StoredDraft} stored */
  take(stored) {
    if (stored.revision >= (this.stored?.revision ?? 0)) this.stored = stored;
  }

  /** @template Result @param {() => Promise<Result>} job */
  inTurn(job) {
    const done = this.#queue.then(job).finally(() => {
      this.#note.write(this.unsaved);
      present();
    });
    this.#queue = done.catch(() => {});
    return done;
  }

  /** @param {"keep" | "attach" | "takeBack" | "discard"} request @param {object} argument */
  async ask(request, argument) {
    this.take(await host.ask(`design.${request}`, { ...this.#where, ...argument }));
  }

  saveSoon() {
    this.#note.write(this.unsaved);
    void this.inTurn(() => this.save());
  }

  async save() {
    clearTimeout(this.#retry);
    if (!this.hasUnsaved) return;
    const [{ unsaved }, sent] = [this, { ...this.unsaved, chips: { ...this.unsaved.chips } }];
    try {
      await this.ask("keep", sent);
    } catch (error) {
      this.fault = /** @type {Error} */ (error).message;
      this.#retry = setTimeout(() => this.saveSoon(), RETRY_MS);
      return;
    }
    this.fault = "";
    if (unsaved.text === sent.text) unsaved.text = undefined;
    else if (unsaved.text && sent.text) unsaved.text = { id: newId(), was: sent.text.now, now: unsaved.text.now };
    for (const [id, chip] of Object.entries(sent.chips)) if (unsaved.chips[id] === chip) delete unsaved.chips[id];
    if (unsaved.moved === sent.moved) unsaved.moved = undefined;
    unsaved.removedImages = unsaved.removedImages.filter((file) => !sent.removedImages.includes(file));
    if (unsaved.selected === sent.selected) unsaved.selected = undefined;
  }

  /** The server has taken it out of what it has. What was typed meanwhile stays. @param {Message} sent */
  dropSent(sent) {
    const { text, chips } = this.unsaved;
    if (text?.was.includes(sent.text) || text?.now === sent.text)
      this.unsaved.text = { id: newId(), was: text.was.replace(sent.text, ""), now: text.now.replace(sent.text, "") };
    for (const chip of sent.chips) if (same(wishIn(chips[`${chip.id}`]), wishIn(chip))) delete chips[`${chip.id}`];
  }
}

/** @type {Map<string, Draft>} */
const drafts = new Map();
let draft = new Draft();
/** The state as this module last left it. Any difference is the person's doing. */
let seen = { ...state };
let isOpening = false;

function present() {
  if (!draft.stored) return;
  const now = { ...draft.message, unanswered: draft.stored.unanswered, draftFault: draft.fault };
  const changes = Object.fromEntries(Object.entries(now).filter(([key, value]) => !same(value, Object(state)[key])));
  Object.assign(seen, changes);
  update(changes);
}

function noteChanges() {
  const [{ unsaved }, { text, chips, images, selected }, before] = [draft, state, seen];
  seen = { ...state };
  if (text !== before.text) unsaved.text = { id: newId(), was: before.text, ...unsaved.text, now: text };
  for (const chip of chips.filter((one) => !before.chips.includes(one))) {
    chip.id ??= newId();
    const was = before.chips.find(({ id }) => id === chip.id);
    // Another window may be typing into this chip, or have sent it, so a move tells of nothing else.
    if (!was || !same(withoutElement(was), withoutElement(chip))) unsaved.chips[chip.id] = chip;
    if (was && "element" in chip) unsaved.moved = { ...unsaved.moved, [chip.id]: placeOf(chip) };
  }
  for (const { id } of before.chips) if (!chips.some((chip) => chip.id === id)) unsaved.chips[`${id}`] = null;
  const removed = before.images.filter((image) => !images.includes(image));
  unsaved.removedImages = [...unsaved.removedImages, ...removed.map(({ file }) => file)];
  if (selected !== before.selected) unsaved.selected = selected;
  if (draft.hasUnsaved) draft.saveSoon();
}

watch(["view"], () => {
  const key = JSON.stringify(here());
  if (drafts.get(key) === draft) return;
  draft = drafts.get(key) ?? new Draft();
  drafts.set(key, draft);
  [draft.stored, seen, isOpening] = [null, { ...state }, true];
});
watch(["text", "chips", "images", "selected", "connected"], noteChanges);
watch(["draft"], () => {
  if (state.draft) draft.take(state.draft);
  else draft.stored = null;
  present();
  if (!isOpening || !draft.stored) return;
  isOpening = false;
  // Only now, since each window has a selection of its own.
  const { selected = /** @type {Place | null} */ (draft.stored.selected) } = draft.unsaved;
  seen.selected = selected;
  if (selected) update({ selected, showsWireframes: selected.isWireframe });
});
addEventListener("beforeunload", (event) => {
  const atRisk = ({ fault, unsaved } = draft) =>
    fault && (unsaved.text?.now || Object.values(unsaved.chips).some(Boolean));
  if ([...drafts.values()].some(atRisk)) event.preventDefault();
});

/**
 * Has the server change the draft that is open now.
 * @param {"attach" | "takeBack" | "discard"} request @param {() => object | Promise<object>} argument
 */
export function changeDraft(request, argument) {
  const own = draft;
  return own.inTurn(async () => {
    await own.save();
    await own.ask(request, await argument());
  });
}

/** A refusal costs nothing that was typed or attached. @param {(message: Message) => Promise<unknown>} deliver */
export function sendDraft(deliver) {
  const [own, { text, chips }] = [draft, state];
  return own.inTurn(async () => {
    await own.save();
    const message = { text, chips, images: own.message.images };
    if (!text.trim() && !chips.length && !message.images.length) return;
    await deliver(message);
    await own.ask("keep", {}).catch(() => {}); // it is sent all the same, and the feed will tell
    own.dropSent(message);
  });
}
