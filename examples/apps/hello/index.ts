export default {
  actions: [
    {
      key: "greet",
      type: "perform",
      title: "Greet",
      params: [{ key: "name", label: "Name", type: "string", required: true }],
      execute: ({ name }: { name: string }) => ({ greeting: `Hello, ${name}!` }),
    },
  ],
};
