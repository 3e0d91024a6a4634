import MiniSearch, { type Options, type Query } from "minisearch";
import { FIELDS, type SearchDocument } from "./documents.ts";
import { queryOf } from "./query.ts";

export interface Ranked {
  id: SearchDocument;
  score: number;
}

const FIELD_NAMES = Object.keys(FIELDS) as (keyof typeof FIELDS)[];
const WEIGHTS = Object.fromEntries(FIELD_NAMES.map((name) => [name, FIELDS[name].weight]));

// Bytes in a 64-bit V8. test/search/bounds.test.ts holds them to the measured heap.
const DOCUMENT_BYTES = 600;
const POSTING_BYTES = 50;
const TERM_BYTES = 750;

const ENGINE_OPTIONS: Options<SearchDocument> = {
  fields: FIELD_NAMES,
  // A document is its own id, so a result leads to it with no lookup.
  extractField: (document, field) => (field === "id" ? document : document[field as "name"]),
  tokenize: (terms) => terms.split(" "),
  processTerm: (term) => term,
  autoVacuum: false,
  searchOptions: { boost: WEIGHTS, weights: { prefix: 0.4, fuzzy: 0.5 } },
};

/** A MiniSearch that knows its memory, and reads a query in the light of its own terms. */
export class Ranking extends MiniSearch<SearchDocument> {
  bytes = 0;

  constructor() {
    super(ENGINE_OPTIONS);
  }

  /** Gives false, and adds nothing, if that would take more than `roomBytes`. */
  addWithin(document: SearchDocument, roomBytes: number): boolean {
    const bytes = this.#bytesOfAbsent(document);
    if (bytes > roomBytes) return false;
    this.add(document);
    this.bytes += bytes;
    return true;
  }

  override remove(document: SearchDocument): void {
    super.remove(document);
    this.bytes -= this.#bytesOfAbsent(document);
  }

  /**
   * Best first. By itself a small index would take each of its terms for a common one, and lose to any
   * match in a large one. So it counts `otherDocuments` as well, which the caller is searching beside it.
   */
  rank(text: string, otherDocuments: number): Ranked[] {
    // Its running averages go astray for a field that only some documents have, and differ between replicas.
    this._avgFieldLength = FIELD_NAMES.map((name) => FIELDS[name].usualTerms);
    this._documentCount += otherDocuments;
    try {
      return this.search(this.queryOf(text));
    } finally {
      this._documentCount -= otherDocuments;
    }
  }

  queryOf(text: string): Query {
    return queryOf(text, this._index);
  }

  #bytesOfAbsent(document: SearchDocument): number {
    const terms = FIELD_NAMES.flatMap((field) => document[field]?.split(" ") ?? []);
    const newTerms = new Set(terms.filter((term) => !this._index.has(term)));
    const textLength = document.shownTitle.length + (document.action?.length ?? 0);
    return DOCUMENT_BYTES + 2 * textLength + POSTING_BYTES * terms.length + TERM_BYTES * newTerms.size;
  }
}
