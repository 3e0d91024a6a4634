// What was typed, as a query for one index. A word is bent only if the index does not have it as it is.
import type { Query } from "minisearch";
import type SearchableMap from "minisearch/SearchableMap";
import { isFiller, partsOf, termOf, wordsOf } from "./words.ts";

type Vocabulary = Pick<SearchableMap<unknown>, "has" | "fuzzyGet"> & {
  atPrefix(prefix: string): { keys(): Iterator<string> };
};

const MAX_WORDS = 12;
/** A shorter term is a letter away from too many others. */
const MIN_BENT_LENGTH = 4;
const GUESS_WEIGHT = 0.5;

/** The verbs that people say, and those that actions are named with. */
const USUAL_VERBS = new Map(
  Object.entries({
    new: "create",
    add: "create",
    make: "create",
    remove: "delete",
    edit: "update",
    change: "update",
    find: "search",
    fetch: "get",
  }).map(([said, usual]) => [termOf(said), termOf(usual)]),
);

export function queryOf(text: string, known: Vocabulary): Query {
  const typed = typedWords(text, (word) => known.has(termOf(word)));
  const telling = typed.filter((word) => !isFiller(word));
  const terms = [...new Set((telling.length > 0 ? telling : typed).slice(0, MAX_WORDS).map(termOf))];
  // "quick books" may be "quickbooks".
  const joined = typed.slice(1, MAX_WORDS).map((word, index) => termOf(typed[index] + word));
  const guesses = [...joined, ...terms.flatMap((term) => USUAL_VERBS.get(term) ?? [])];
  const guessed = [...new Set(guesses)].filter((term) => known.has(term) && !terms.includes(term));
  return {
    queries: [
      ...terms.map((term, index) => queryOfTerm(term, known, index === terms.length - 1)),
      ...(guessed.length > 0 ? [{ queries: guessed, boostTerm: () => GUESS_WEIGHT }] : []),
    ],
  };
}

/** Unknown words are split at their capitals, or joined to the word before if that makes a known one. */
function typedWords(text: string, isKnown: (word: string) => boolean): string[] {
  const words: string[] = [];
  for (const word of wordsOf(text)) {
    if (isKnown(word)) words.push(word);
    else if (words.length > 0 && !isFiller(word) && isKnown(words.at(-1) + word))
      words.push(words.pop() + word);
    else words.push(...partsOf(word));
  }
  return words;
}

/** The last word may be unfinished even if it is a word already. */
function queryOfTerm(term: string, known: Vocabulary, isLast: boolean): Query {
  const queries = [term];
  if (known.has(term)) return { queries, prefix: isLast && term.length > 1 };
  if (term.length < MIN_BENT_LENGTH) return { queries, prefix: term.length > 1 };
  const isBegun = !known.atPrefix(term).keys().next().done;
  if (isBegun || term.length === MIN_BENT_LENGTH || known.fuzzyGet(term, 1).size > 0)
    return { queries, prefix: true, fuzzy: 1 };
  // An unfinished word can be longer than its stem: "notificat" is, and the index has "notif".
  const beginnings = Array.from(term.slice(MIN_BENT_LENGTH), (_, cut) => term.slice(0, -1 - cut));
  const stem = beginnings.find((each) => known.has(each));
  // Two letters that changed places are two edits.
  if (stem === undefined || known.fuzzyGet(term, 2).size > 0) return { queries, fuzzy: 2 };
  return { queries: [stem], boostTerm: () => GUESS_WEIGHT };
}
