import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import type * as Client from '@kubernetes/client-node';
import { hasCode, messageOf } from '../../../support/errors.js';
import { listSome, oneLine } from '../../../support/text/text.js';

export type ClientLibrary = typeof Client;

export async function loadClient(): Promise<ClientLibrary> {
  try {
    return await import('@kubernetes/client-node');
  } catch (error) {
    if (!hasCode(error, 'ERR_MODULE_NOT_FOUND')) throw error;
    throw new Error(
      'its client is large, so ahe comes without it. Run `npm install @kubernetes/client-node@1` where ahe is ' +
        'installed, with -g if ahe is global.',
    );
  }
}

/** Finds the cluster as kubectl does. The library's own search ends by trying localhost:8080, and lets later files win. */
export function loadKubeconfig({ KubeConfig }: ClientLibrary, context: string | undefined): Client.KubeConfig {
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST } = process.env;
  const places = KUBECONFIG ? KUBECONFIG.split(path.delimiter) : [path.join(homedir(), '.kube', 'config')];
  const files = places.filter((file) => existsSync(file));
  const config = new KubeConfig();
  if (files.length === 0) {
    if (KUBECONFIG || !KUBERNETES_SERVICE_HOST) {
      throw new Error(`there is no kubeconfig at ${places.join(' or ')}. Point KUBECONFIG at your cluster's.`);
    }
    config.loadFromCluster();
    return config;
  }
  const parts = files.map((file) => {
    const part = new KubeConfig();
    try {
      part.loadFromFile(file);
    } catch (error) {
      // A parser goes on to quote the file, which holds keys.
      const [cause = ''] = messageOf(error).split('\n');
      throw new Error(`${file} is not a kubeconfig: ${oneLine(cause, 200)}. Fix it, or point KUBECONFIG elsewhere.`);
    }
    return part;
  });
  config.loadFromOptions({
    clusters: parts.flatMap((part) => part.clusters),
    users: parts.flatMap((part) => part.users),
    contexts: parts.flatMap((part) => part.contexts),
    currentContext: context ?? parts.find((part) => part.currentContext)?.currentContext ?? '',
  });
  if (config.getCurrentCluster()) return config;
  const lack = config.currentContext ? `no cluster for the context "${config.currentContext}"` : 'no current context';
  const known = listSome(config.contexts.map(({ name }) => name));
  const fix = known ? `Set kubernetes.context in ahe.yaml to one of: ${known}.` : 'Add your cluster to it.';
  throw new Error(`${files.join(' with ')} has ${lack}. ${fix}`);
}
