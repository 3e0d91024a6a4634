const MAX_NAME_KEY_LENGTH = 512;

/** Text as searches compare it: no case, no accents. It never holds an upper-case ASCII letter. */
export function fold(text: string): string {
  if (/^[ -~]*$/.test(text)) return text.toLowerCase();
  // Lower-casing spells sigma by its place in the word, which a substring does not know.
  return text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("ς", "σ");
}

/** What a display name sorts by. Part of the storage format. It is cut short so that cursors stay small. */
export function nameKeyOf(displayName: string): string {
  return fold(displayName)
    .slice(0, MAX_NAME_KEY_LENGTH)
    .replace(/\p{Cc}/gu, " ")
    .toWellFormed();
}
