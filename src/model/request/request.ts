// Prepares a request for a server: repairs its history, and applies workarounds for what the server refuses.
import type { CallOptions, CompletionRequest, ModelSettings } from '../model.js';
import type { ModelProtocol, Workaround } from '../protocols/protocol.js';
import { EFFORT_REFUSAL } from '../transport/causes.js';
import { type AttemptError, ServerError } from '../transport/errors.js';
import { loweredEffort } from './effort.js';
import { withoutImages } from './images.js';
import { repairRequest } from './repair.js';

/** For every protocol. They come after its own. */
const COMMON_WORKAROUNDS: readonly Omit<Workaround<object>, 'apply'>[] = [
  {
    errorPattern:
      /(not|n't) support (image|vision|multi-?modal)(?! (format|type|size))|support image input|(images|image_url|image inputs?|vision)\W* (is|are) (not|only) supported|not a (multi-?modal|vision)|unknown variant .?image_url|at most 0 image/i,
    simplify: withoutImages,
    warning: {
      code: 'images_unsupported',
      message: 'takes no images, so it reads a note in their place. Set model.images to false to send none.',
    },
  },
  {
    errorPattern:
      /(valid|unsupported|process|load|decode|too many|at most \d+)[ _]image|\bimage\b.{0,80}(exceed|too large|not valid|invalid|does not match)/i,
    simplify: withoutImages,
    isForOneCall: true,
  },
  {
    // Few models take every level, and only the configured one is the user's to change.
    errorPattern: EFFORT_REFUSAL,
    simplify: (request) => (request.effort ? { ...request, effort: undefined } : request),
    isForOneCall: true,
  },
];

/** How one call is put to the server, which changes as the server refuses parts of it. */
export class AdaptiveRequest<Body extends object> {
  readonly #repaired: CompletionRequest;
  readonly #settings: ModelSettings;
  readonly #inUse: Workaround<Body>[];

  constructor(
    original: CompletionRequest,
    settings: ModelSettings,
    private readonly protocol: ModelProtocol<Body>,
    /** Those that have worked for this model. All its calls share them. */
    private readonly proven: Set<Workaround<Body>>,
  ) {
    const effort = loweredEffort(original.effort, settings.reasoningEffort);
    const request = repairRequest({ ...original, effort }, settings, protocol.validCallId);
    this.#repaired = settings.images === false ? withoutImages(request) : request;
    this.#settings = settings;
    this.#inUse = [...proven];
  }

  get request(): CompletionRequest {
    return this.#inUse.reduce((request, { simplify }) => simplify?.(request) ?? request, this.#repaired);
  }

  get body(): Body {
    const { request } = this;
    const reasoningEffort = request.effort ?? this.#settings.reasoningEffort;
    const usual = this.protocol.write(request, { ...this.#settings, reasoningEffort });
    return this.#inUse.reduce((body, { apply }) => apply?.(body) ?? body, usual);
  }

  /** False when no workaround is left that may get past this error. */
  tryWorkaround(error: AttemptError): boolean {
    if (!(error instanceof ServerError) || error.status === 429) return false;
    const { request } = this;
    const untried = [...this.protocol.workarounds, ...COMMON_WORKAROUNDS].find(
      (each) =>
        each.errorPattern.test(error.causeText) && !this.#inUse.includes(each) && each.simplify?.(request) !== request,
    );
    if (untried) this.#inUse.push(untried);
    return untried !== undefined;
  }

  /** Keeps for later calls what the server has accepted. */
  keepWorkarounds({ onWarning }: CallOptions): void {
    for (const workaround of this.#inUse) {
      if (workaround.isForOneCall || this.proven.has(workaround)) continue;
      this.proven.add(workaround);
      const { warning } = workaround;
      const { name } = this.#settings;
      if (warning) onWarning?.({ code: warning.code, subject: name, message: `${name} ${warning.message}` });
    }
  }
}
