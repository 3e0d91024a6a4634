import type { LoadedApp } from "../../loader/types.ts";
import type { Row } from "../model/row.ts";

const ROW = 0;
const WANTED = 1;
const APP = 2;
const PROMISE = 3;
const WIDTH = 4;

/** The last load of each app, by its slot in the local catalog. It holds for as long as the app's row does. */
export class LastLoads {
  /** One array, so that all of a slot lies in one cache line. */
  readonly #cells: unknown[] = [];

  holds(slot: number, row: Row, wanted: string | undefined): boolean {
    return this.#cells[slot * WIDTH + ROW] === row && this.#cells[slot * WIDTH + WANTED] === wanted;
  }

  app(slot: number): LoadedApp {
    return this.#cells[slot * WIDTH + APP] as LoadedApp;
  }

  promise(slot: number): Promise<LoadedApp> {
    return this.#cells[slot * WIDTH + PROMISE] as Promise<LoadedApp>;
  }

  set(slot: number, row: Row, wanted: string | undefined, app: LoadedApp): void {
    // An array with a wide gap would turn into a hash table.
    while (this.#cells.length < (slot + 1) * WIDTH) this.#cells.push(undefined);
    this.#cells.splice(slot * WIDTH, WIDTH, row, wanted, app, Promise.resolve(app));
  }

  clear(): void {
    this.#cells.length = 0;
  }
}
