// The keys of the settings that say what an agent may do.

/** The sections at the top of a settings file that hold permission rules, which `ahe prune` lists one by one. */
export const PERMISSION_SECTION = /^(permissions?|sandbox.*|approval_policy|default_permissions)$/;

/** Those, and every other key, at any depth, that allows or forbids something. No change may loosen one. */
export const PERMISSION_KEY =
  /permission|approval|^sandbox|^(dis)?allowed_?-?tools$|^(dis|en)abled_tools$|^disableAllHooks$|^(dis|en)ableAllProjectMcp|^disabledMcp|^shell_environment_policy$|^web_search$|^ignorePatterns$|^trust$|^(in|ex)cludeTools$/i;
