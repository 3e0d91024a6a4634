// What is searched of an app: one document for itself, and one for each action.
import { fieldOf, isRecord } from "../core/json.ts";
import { ownCopy } from "../core/memory.ts";
import type { AppVersion } from "../index.ts";
import { isFiller, partsOf, termOf, wordsOf } from "./words.ts";

/** A match counts by its field's weight, and for less where the field has more terms than usual. */
export const FIELDS = {
  name: { weight: 3, usualTerms: 2 },
  labels: { weight: 1.5, usualTerms: 3 },
  title: { weight: 2.5, usualTerms: 3 },
  /** The name of an action's app. */
  app: { weight: 2.5, usualTerms: 2 },
  description: { weight: 1, usualTerms: 10 },
};

/** Each searched field is its distinct terms, with spaces between them. */
export interface SearchDocument extends Partial<Record<keyof typeof FIELDS, string>> {
  appId: string;
  action: string | undefined;
  shownTitle: string;
}

const MAX_TEXT_LENGTH = 500;
const MAX_FIELD_LENGTH = 4000;

/** One at a time, since an app may have thousands. None keeps any part of `version` alive. */
export function* documentsOf(version: AppVersion): Generator<SearchDocument> {
  const { manifest } = version;
  const appId = ownCopy(version.id);
  const locales = [
    manifest,
    ...(isRecord(manifest.localizations) ? Object.values(manifest.localizations) : []),
  ];
  const inEachLocale = (field: string) => locales.flatMap((locale) => fieldOf(locale, field));
  // A name may well be made of filler words, as "To Do" is.
  const name = termsOf([manifest.name, ...inEachLocale("displayName")], true);
  yield {
    appId,
    action: undefined,
    shownTitle: shown(manifest.displayName),
    name,
    labels: termsOf([...(manifest.categories ?? []), ...inEachLocale("keywords")]),
    description: termsOf(inEachLocale("description")),
  };
  for (const { key, title, description } of version.actions) {
    yield {
      appId,
      action: ownCopy(key),
      shownTitle: shown(typeof title === "string" && title !== "" ? title : key),
      app: name,
      title: termsOf([title, key]),
      description: termsOf([description]),
    };
  }
}

function shown(title: string): string {
  return ownCopy(title.slice(0, MAX_TEXT_LENGTH).toWellFormed());
}

/** An app's own fields may hold anything, and only text counts. */
function termsOf(values: unknown[], keepsFiller = false): string {
  const texts = values
    .filter((value) => typeof value === "string")
    .map((text) => text.slice(0, MAX_TEXT_LENGTH));
  const words = wordsOf(texts.join(" ").slice(0, MAX_FIELD_LENGTH)).flatMap((word) => [
    word,
    ...partsOf(word),
  ]);
  const kept = [...new Set(words)].filter((word) => keepsFiller || !isFiller(word));
  return [...new Set(kept.map(termOf))].join(" ");
}
