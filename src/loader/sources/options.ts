import * as is from "../../core/schema.ts";

/** Where sources come from, and what a tenant's registration may use. */
export interface SourceOptions {
  /** Lets a registration into a tenant or user read the host's disk. Default `false`. */
  ownersMayUseLocal?: boolean;
  /** Lets a registration into a tenant or user download with the host's tokens. Default `false`. */
  ownersMayUseTokens?: boolean;
  /** GitHub's REST API. Default `HOTSHELF_GITHUB_API_URL`, else `https://api.github.com`. */
  githubApiUrl?: string;
  /**
   * GitHub's archive host, for downloads without a token. Default `HOTSHELF_GITHUB_CODELOAD_URL`, else
   * `https://codeload.github.com`. If only the API's URL is set, every download goes through the API.
   */
  githubCodeloadUrl?: string;
  /** Default `HOTSHELF_GITLAB_URL`, else `https://` and `W6W_GITLAB_HOST`, else `https://gitlab.com`. */
  gitlabUrl?: string;
  /** Default `HOTSHELF_BITBUCKET_URL`, else `https://bitbucket.org`. */
  bitbucketUrl?: string;
  /** The time allowed for downloading and unpacking one source. Default 120,000. */
  timeoutMs?: number;
}

export const SOURCE_OPTIONS = is.fields({
  ownersMayUseLocal: is.optional(is.flag),
  ownersMayUseTokens: is.optional(is.flag),
  githubApiUrl: is.optional(is.text),
  githubCodeloadUrl: is.optional(is.text),
  gitlabUrl: is.optional(is.text),
  bitbucketUrl: is.optional(is.text),
  timeoutMs: is.optional(is.delayMs),
} satisfies is.FieldsOf<SourceOptions>);
