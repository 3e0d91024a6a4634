// How text becomes terms, for apps and for queries alike.
import { stemmer } from "stemmer";
import { fold } from "../apps/model/text.ts";

/** Chinese and Japanese put no spaces between words, so each of their characters counts as one. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/gu;
const WORD = /[\p{L}\p{N}\p{M}]+/gu;
const HUMP = /(?<=\p{Ll})(?=\p{Lu})/u;
const MAX_TERM_LENGTH = 32;

const FILLER = new Set(
  `a about an and any app are as at be by can could do does for from how i in into is it its me my need of on
  or our please should so some someone something that the their them then this to tool us using via want way
  we what when which will with would you your`.split(/\s+/),
);

export function wordsOf(text: string): string[] {
  return text.replace(UNSPACED, " $& ").match(WORD) ?? [];
}

/** "sendMessage" has two. */
export function partsOf(word: string): string[] {
  return word.split(HUMP);
}

export function isFiller(word: string): boolean {
  return FILLER.has(word.toLowerCase());
}

/** Without case, accents and English endings. */
export function termOf(word: string): string {
  return stemmer(fold(word).slice(0, MAX_TERM_LENGTH));
}
