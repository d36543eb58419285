// A run's addresses, such as `fix@2/3/review`, as engine/addresses.py and engine/naming.py define them.

const NUMBER = /^\d+$/;

/** Of what is inside that activation. @param {string} address @param {number} activation */
export const scopeOf = (address, activation) => (activation === 1 ? address : `${address}@${activation}`);

/** Whether it is an item, or the step that resolves an item's conflict. @param {string} address */
export const isPart = (address) => /\/\d+$/.test(address);

/** The id of its card: `fix/review`. @param {string} address */
export const drawnId = (address) =>
  address
    .replaceAll(/@\d+/g, "")
    .split("/")
    .filter((part, place) => !place || !NUMBER.test(part))
    .join("/");

/** The nodes and items that it is inside, the outermost first. @param {string} address */
export function holdersOf(address) {
  const parts = address.split("/");
  return parts.slice(0, -1).map((part, place) => {
    const [name = "", number = "1"] = part.split("@");
    const next = parts[place + 1]?.split("@")[0] ?? "";
    const node = [...parts.slice(0, place), name].join("/");
    return { node, name, activation: Number(number), index: NUMBER.test(next) ? Number(next) : undefined };
  });
}

/**
 * For a reader to whom an address without `@` means the latest activation.
 * @param {string} address @param {(address: string) => number} countOf @param {boolean} isShortest
 */
export function spelt(address, countOf, isShortest) {
  const around = holdersOf(address).map(({ node, name, activation }) =>
    activation === Math.max(1, countOf(node)) && (isShortest || activation === 1) ? name : `${name}@${activation}`,
  );
  return [...around, address.split("/").at(-1)].join("/");
}
