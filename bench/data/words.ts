import { Random, times } from "./random.ts";

const list = (text: string) => text.trim().split(/\s+/);

export const CATEGORIES = list(`productivity communication marketing crm developer-tools analytics finance
  commerce support storage calendar forms hr security ai social video email databases monitoring`);

/** Each ends the names of many apps. */
export const PRODUCTS = list(`Cloud Mail Desk Pay Forms Analytics Chat Docs Drive Sign Books Ads Calendar
  Connect Studio Hub Sheets Voice Boards Café`);

export const NOUNS = list(`contact invoice project ticket message channel order customer event file folder
  comment campaign report payment task user team webhook record subscription product meeting note`);

export const VERBS = list("get list create update delete search archive send export assign");

const FILLERS = list(`the a of for with by to from when every optional given current new existing only page
  results account workspace identifier returns matching filter default maximum time status field value`);

const ONSETS = list("b c d f g h j k l m n p qu r s t v w z br cl dr fl gr pl sh sl st tr ch");
const VOWELS = list("a e i o u a e i o y oo ea");
const ENDINGS = ["", "", "", ...list("ly fy n r x s io va ck ra")];

/** A pronounceable name, such as "trelova". */
export function brand(random: Random): string {
  const syllables = times(2 + random.below(2), () => random.pick(ONSETS) + random.pick(VOWELS));
  return syllables.join("") + random.pick(ENDINGS);
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** With these, descriptions compress no better than real ones: 3.6 to 1. */
const RARE_WORDS = ((random) => times(5000, () => brand(random)))(new Random(6));

export function sentence(random: Random, words: number): string {
  return `${capitalized(times(words, (index) => random.pick([NOUNS, RARE_WORDS, RARE_WORDS, FILLERS, RARE_WORDS, RARE_WORDS, RARE_WORDS][index % 7] as string[])).join(" "))}.`;
}
