import { invalidQuery, RegistryError } from "../../core/errors.ts";
import type { SourceOptions } from "./options.ts";
import type { Provider, RemoteRef } from "./ref.ts";

export interface ArchiveRequest {
  url: URL;
  /** The header that carries the host's token. It is sent to the origin of `url` alone. */
  credential?: [name: string, value: string];
}

/** The variables that hold each provider's token, as a message names them. */
export const TOKEN_VARIABLES: Record<Provider, string> = {
  github: "W6W_GITHUB_TOKEN or GITHUB_TOKEN",
  gitlab: "W6W_GITLAB_TOKEN",
  bitbucket: "W6W_BITBUCKET_USER and W6W_BITBUCKET_TOKEN",
};

export function archiveRequest(ref: RemoteRef, useTokens: boolean, options: SourceOptions): ArchiveRequest {
  const { env } = process;
  const secret = (name: string) => (useTokens ? readSecret(name) : undefined);
  const gitRef = ref.gitRef ?? "HEAD";
  const gitRefPath = gitRef.split("/").map(encodeURIComponent).join("/");

  if (ref.scheme === "github") {
    const token = secret("W6W_GITHUB_TOKEN") ?? secret("GITHUB_TOKEN");
    const api = options.githubApiUrl ?? (env.HOTSHELF_GITHUB_API_URL || undefined);
    const codeload = options.githubCodeloadUrl ?? (env.HOTSHELF_GITHUB_CODELOAD_URL || undefined);
    // A host that names its own GitHub must never be served a namesake from the public one.
    const viaApi = api ? token || !codeload : token && !codeload;
    if (!viaApi) {
      const base = codeload ?? "https://codeload.github.com";
      return { url: under(base, "GitHub", `${ref.repository}/tar.gz/${gitRefPath}`) };
    }
    return {
      url: under(api ?? "https://api.github.com", "GitHub", `repos/${ref.repository}/tarball/${gitRefPath}`),
      credential: token ? ["authorization", `Bearer ${token}`] : undefined,
    };
  }

  if (ref.scheme === "gitlab") {
    const token = secret("W6W_GITLAB_TOKEN");
    const base =
      options.gitlabUrl ?? (env.HOTSHELF_GITLAB_URL || `https://${env.W6W_GITLAB_HOST || "gitlab.com"}`);
    const project = encodeURIComponent(ref.repository);
    const url = under(base, "GitLab", `api/v4/projects/${project}/repository/archive.tar.gz`);
    if (gitRef !== "HEAD") url.searchParams.set("sha", gitRef);
    return { url, credential: token ? ["private-token", token] : undefined };
  }

  const user = secret("W6W_BITBUCKET_USER");
  const token = secret("W6W_BITBUCKET_TOKEN");
  const base = options.bitbucketUrl ?? (env.HOTSHELF_BITBUCKET_URL || "https://bitbucket.org");
  return {
    url: under(base, "Bitbucket", `${ref.repository}/get/${gitRefPath}.tar.gz`),
    credential: user && token ? ["authorization", `Basic ${btoa(`${user}:${token}`)}`] : undefined,
  };
}

function readSecret(variable: string): string | undefined {
  const value = process.env[variable]?.trim();
  // `fetch` would refuse such a header with an error that quotes it.
  if (value && /[^\x20-\x7e]/.test(value)) {
    throw new RegistryError("source_error", `${variable} holds a line break or a character outside ASCII.`);
  }
  return value || undefined;
}

function under(base: string, provider: string, path: string): URL {
  const url = URL.parse(base);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw invalidQuery(
      `The base URL for ${provider} must be an http or https URL with no user name or password`,
    );
  }
  return new URL(`${url.origin}${url.pathname.replace(/\/$/, "")}/${path}`);
}
