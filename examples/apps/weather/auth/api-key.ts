import type { HookContext } from "@w6w/types";

export default {
  key: "api-key",
  type: "apiKey",
  displayName: "API key",
  apiKey: { in: "header", name: "X-Api-Key" },
  fields: [{ key: "apiKey", label: "API key", type: "secret", required: true }],
  async test(_input: unknown, ctx: HookContext) {
    return { ok: (await ctx.fetch("https://weather.example.com/account")).ok };
  },
};
