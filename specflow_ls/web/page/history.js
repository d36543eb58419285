// A run's frames by what they name, so that a look-up costs the same however long the run is.

/** @import { EdgeMark, Frame, ItemList, MergeResult, NodeMark } from "./server" */

/** @template Value */
class Track {
  /** Each with its frame's number. @type {Map<string, [number, Value][]>} */
  #values = new Map();

  /** @param {number} frame @param {Record<string, Value>} [news] */
  add(frame, news = {}) {
    for (const [key, value] of Object.entries(news)) {
      const known = this.#values.get(key);
      if (known) known.push([frame, value]);
      else this.#values.set(key, [[frame, value]]);
    }
  }

  /** @param {string} key @param {number} until */
  last(key, until) {
    const known = this.#values.get(key) ?? [];
    let place = known.length - 1;
    while ((known[place]?.[0] ?? -1) > until) place -= 1;
    return known[place]?.[1];
  }

  /** @param {string} key @param {number} until */
  all(key, until) {
    return (this.#values.get(key) ?? []).flatMap(([frame, value]) => (frame <= until ? [value] : []));
  }
}

const tracks = () => ({
  nodes: /** @type {Track<NodeMark>} */ (new Track()),
  edges: /** @type {Track<EdgeMark>} */ (new Track()),
  lists: /** @type {Track<ItemList>} */ (new Track()),
  results: /** @type {Track<MergeResult>} */ (new Track()),
});

export class History {
  #tracks = tracks();
  /** @type {Frame | undefined} */
  #first;
  #count = 0;

  /** Takes in only the frames that are new. @param {Frame[]} frames */
  of(frames) {
    if (frames[0] !== this.#first) [this.#tracks, this.#first, this.#count] = [tracks(), frames[0], 0];
    for (; this.#count < frames.length; this.#count += 1) {
      const frame = frames[this.#count];
      this.#tracks.nodes.add(this.#count, frame?.nodes);
      this.#tracks.edges.add(this.#count, frame?.edges);
      this.#tracks.lists.add(this.#count, frame?.lists);
      this.#tracks.results.add(this.#count, frame?.results);
    }
    return this.#tracks;
  }
}
