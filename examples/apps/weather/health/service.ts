import { type HookContext, worstHealthState } from "@w6w/types";

export default {
  key: "service",
  kind: "service",
  title: "Forecast service",
  network: { allow: ["status.example.com"] },
  async check(_input: unknown, ctx: HookContext) {
    const response = await ctx.fetch("https://status.example.com/regions");
    return { state: worstHealthState(await response.json()) };
  },
};
