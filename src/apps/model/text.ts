const MAX_NAME_KEY_LENGTH = 512;

/** Letters and marks that Unicode does not take apart, as they are typed on a keyboard without them. */
const PLAIN_SPELLINGS: Record<string, string> = {
  ...{ ß: "ss", æ: "ae", œ: "oe", þ: "th", ð: "d", đ: "d", ħ: "h", ı: "i", ł: "l", ŋ: "n", ø: "o", ŧ: "t" },
  ...{ "‘": "'", "’": "'", "“": '"', "”": '"', "‐": "-", "–": "-", "—": "-" },
};
const PRINTABLE_ASCII = /^[ -~]*$/;
/** All but the signs that stand for whole words, which would make a name many times as long. */
const EXPANDABLE = /[^\u3200-\u33ff\ufdf0-\ufdff]+/g;

/** Part of the storage format, through `nameKeyOf`. */
function withoutCaseAndAccents(text: string): string {
  if (PRINTABLE_ASCII.test(text)) return text.toLowerCase();
  // Lower-casing spells sigma by its place in the word, which a substring does not know.
  return text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("ς", "σ");
}

/** Text as searches compare it: no case, accents, ligatures or wide forms. It never holds an upper-case ASCII letter. */
export function fold(text: string): string {
  if (PRINTABLE_ASCII.test(text)) return text.toLowerCase();
  const plain = withoutCaseAndAccents(text.replace(EXPANDABLE, (run) => run.normalize("NFKD")));
  return plain.replace(/[\u00df-\u0167\u2010-\u201d]/g, (letter) => PLAIN_SPELLINGS[letter] ?? letter);
}

/** What a display name sorts by. Part of the storage format. It is cut short so that cursors stay small. */
export function nameKeyOf(displayName: string): string {
  return withoutCaseAndAccents(displayName)
    .slice(0, MAX_NAME_KEY_LENGTH)
    .replace(/\p{Cc}/gu, " ")
    .toWellFormed();
}
