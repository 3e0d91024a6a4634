import type { SummaryQuery } from "hotshelf";
import { type Card, fold, namePosition } from "../data/catalog.ts";
import { PAGE_SIZE } from "./plain-redis.ts";

export interface ScanQuery extends Pick<SummaryQuery, "q" | "category" | "interface" | "counts"> {
  /** The name position that the page starts after. */
  after?: string;
  tenant?: string;
}

/** Filters an array of rows. It is sorted and folded beforehand, and a scan stops when its page is full. */
export class Scan {
  readonly #rows;

  constructor(cards: readonly (Card & { tenant?: string })[]) {
    const rows = cards.map((card) => ({
      id: card.id,
      tenant: card.tenant,
      position: namePosition(card),
      text: fold([card.id, card.name, card.displayName].join("\n")),
      categories: card.categories,
      interfaces: card.interfaces,
    }));
    // The copy lays the rows out in memory in the order that they are scanned.
    this.#rows = structuredClone(rows.sort((a, b) => (a.position < b.position ? -1 : 1)));
  }

  list({ q, category, interface: interfaceId, counts, after, tenant }: ScanQuery) {
    const rows = this.#rows;
    const text = q && fold(q);
    const items: { id: string }[] = [];
    const categories = new Map<string, number>();
    let total = 0;
    for (let index = after ? this.#indexAfter(after) : 0; index < rows.length; index++) {
      const row = rows[index] as (typeof rows)[number];
      if (row.tenant !== undefined && row.tenant !== tenant) continue;
      if (category && !row.categories.includes(category)) continue;
      if (interfaceId && !row.interfaces.includes(interfaceId)) continue;
      if (text && !row.text.includes(text)) continue;
      if (++total <= PAGE_SIZE) items.push(row);
      else if (!counts) break;
      if (counts) for (const name of row.categories) categories.set(name, (categories.get(name) ?? 0) + 1);
    }
    return counts ? { items, total, categories: Object.fromEntries(categories) } : { items };
  }

  #indexAfter(position: string): number {
    let [low, high] = [0, this.#rows.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#rows[middle]?.position as string) <= position) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
