import type { HookContext } from "@w6w/types";

export default {
  key: "get-forecast",
  type: "read",
  title: "Get forecast",
  params: [{ key: "city", label: "City", type: "string", required: true }],
  async execute({ city }: { city: string }, ctx: HookContext) {
    const response = await ctx.fetch(`https://weather.example.com/forecast?${new URLSearchParams({ city })}`);
    return response.json();
  },
};
