export { deploy, plan } from "./deploy.ts";
export { exportFile } from "./export.ts";
export { importFile } from "./import.ts";
export { listReleases } from "./list.ts";
export { rollback } from "./rollback.ts";
