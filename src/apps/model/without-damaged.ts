import { DamagedApp } from "./errors.ts";

/** A damaged app fails a read that names it. This reads again without it, so that it costs no other app. */
export async function withoutDamaged<T>(
  ids: readonly string[],
  read: (ids: readonly string[]) => Promise<T>,
): Promise<T> {
  try {
    return await read(ids);
  } catch (error) {
    if (!(error instanceof DamagedApp && ids.includes(error.id))) throw error;
    return withoutDamaged(
      ids.filter((id) => id !== error.id),
      read,
    );
  }
}
