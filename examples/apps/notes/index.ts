import type { HookContext } from "@w6w/types";

const noteUrl = (path: string) => `https://notes.example.com/notes/${encodeURIComponent(path)}`;
const pathParam = { key: "path", label: "Path", type: "string", required: true };

export default {
  actions: [
    {
      key: "read-note",
      type: "read",
      title: "Read note",
      params: [pathParam],
      async execute({ path }: { path: string }, ctx: HookContext) {
        return { text: await (await ctx.fetch(noteUrl(path))).text() };
      },
    },
    {
      key: "save-note",
      type: "perform",
      title: "Save note",
      params: [pathParam, { key: "text", label: "Text", type: "string", required: true }],
      async execute({ path, text }: { path: string; text: string }, ctx: HookContext) {
        return { saved: (await ctx.fetch(noteUrl(path), { method: "PUT", body: text })).ok };
      },
    },
  ],
  interfaces: [
    {
      interfaceId: "note-store@1",
      methods: { get: { uses: { action: "read-note" } }, put: { uses: { action: "save-note" } } },
    },
  ],
};
