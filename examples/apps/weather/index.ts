import forecast from "./actions/forecast.ts";
import apiKey from "./auth/api-key.ts";
import service from "./health/service.ts";

export default { actions: [forecast], auth: [apiKey], healthChecks: [service] };
