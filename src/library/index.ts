// The package's entry point. Each function checks its options and calls the workflow that its command calls.
// Nothing here prints or exits: results are returned, and failures are thrown.

export type { AgentReport, ComponentReport } from '../audit/agent.js';
export type { AuditOptions, AuditReport } from '../audit/audit.js';
export type { Finding } from '../audit/finding.js';
export type { FileTokens } from '../audit/tokens.js';
export type { ConfigFile } from '../config/schema/schema.js';
export type { Component } from '../harness/components.js';
export type { Change, Manifest } from '../harness/manifest/manifest.js';
export { BudgetSpent, InfrastructureError, InputError } from '../support/errors.js';
export type { AheEvent } from '../support/events.js';
export { measuredPolicy } from '../verdict/measured/measured.js';
export type { Lab, Order, Prediction, Round, Trial } from '../verdict/policy.js';
export { specPolicy } from '../verdict/spec.js';
export type { AnalysisReport } from '../workflows/analyze/analyze.js';
export { audit } from '../workflows/audit/audit.js';
export { type ValidateOptions, type ValidationReport, validate } from '../workflows/audit/validate.js';
export type { EvalSummary } from '../workflows/eval/eval.js';
export { meanReward, runTrials } from '../workflows/evolve/own-policy/helpers.js';
export type {
  OwnJudgement as Judgement,
  OwnPolicy as Policy,
  OwnRuling as Ruling,
} from '../workflows/evolve/own-policy/types.js';
export type { Plan } from '../workflows/evolve/plan/plan.js';
export type { RunSummary } from '../workflows/evolve/summary/summary.js';
export type { AblationReport } from '../workflows/experiments/ablate/ablate.js';
export type { CompareReport } from '../workflows/experiments/compare/compare.js';
export type { ComparePlan } from '../workflows/experiments/compare/plan.js';
export type { PrunePlan } from '../workflows/experiments/prune/plan/plan.js';
export type { PruneReport } from '../workflows/experiments/prune/result.js';
export type { TransferReport } from '../workflows/experiments/transfer/transfer.js';
export type { InitOptions, InitReport } from '../workflows/init/init.js';
export type { Claims, DraftOptions, DraftReport } from '../workflows/manifest/draft.js';
export type { MiningReport } from '../workflows/mine/report.js';
export type { RunVerification } from '../workflows/verify-manifest/run-verification.js';
export type { VerifyOptions, VerifyReport } from '../workflows/verify-manifest/verify.js';
export { type AnalyzeOptions, analyzeApi as analyze } from './analyze.js';
export type { ProjectOptions, RunOptions } from './call.js';
export { type EvolveOptions, evolveApi as evolve, type VerifyRunOptions, verifyRunApi as verifyRun } from './evolve.js';
export {
  type AblateOptions,
  ablateApi as ablate,
  type CompareOptions,
  compareApi as compare,
  type EvalOptions,
  evaluateApi as evaluate,
  evaluateApi as eval,
  type TransferOptions,
  transferApi as transfer,
} from './experiments.js';
export { initApi as init } from './init.js';
export {
  draftManifestApi as draftManifest,
  showManifestApi as showManifest,
  verifyManifestsApi as verifyManifests,
} from './manifests.js';
export { type MineOptions, mineApi as mine } from './mine.js';
export { type PruneOptions, pruneApi as prune } from './prune.js';
