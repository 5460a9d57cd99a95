// TypeScript declares these only beside the browser's globals.
declare namespace WebAssembly {
  class Module {}
  class Memory {
    constructor(pages: { initial: number; maximum: number });
    readonly buffer: ArrayBuffer;
  }
  function compile(bytes: Uint8Array): Promise<Module>;
}
