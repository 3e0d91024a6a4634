// Nothing that an app says may reach a terminal as an escape sequence. Only `write` does not escape its text.
import { once } from "node:events";
import { printable } from "../core/errors.ts";
import type { LifecycleOverlay, OwnerScope } from "../index.ts";

/** Waits while a slow reader is behind. */
export async function write(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, "drain");
}

export function printLines(lines: readonly string[]): Promise<void> {
  return write(lines.map((line) => `${printable(line)}\n`).join(""));
}

/** A remark for people, kept out of what a pipe receives. */
export function note(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

/** JSON.stringify leaves C1 controls and direction marks as they are. Escaped, they parse the same. */
export function toJson(value: unknown): string {
  return printable(JSON.stringify(value));
}

/** The value for a script, or its lines for a person. */
export function report({ json }: { json?: boolean }, value: unknown, lines: () => string[]): Promise<void> {
  return json ? write(`${toJson(value)}\n`) : printLines(lines());
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

export function ownerName({ tenant, subject }: OwnerScope): string {
  if (!tenant) return "(global)";
  return subject ? `${tenant}/${subject}` : tenant;
}

export function overlayText(overlay: LifecycleOverlay): string {
  const overrides = Object.entries(overlay).map(([field, value]) => `${field} ${value}`);
  return overrides.join(", ") || "no overrides";
}
