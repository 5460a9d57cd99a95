/**
 * Takes a user as Docker does (a name or number, and perhaps a group), and runs the other arguments as that user.
 * It is for any `sh`, and needs either the `setpriv` of util-linux or a `su`.
 */
const SWITCH_USER = `
user=\${1%%:*} group= name= uid= gid=0 home=/ roots=
case $1 in *:*) group=\${1#*:};; esac
shift
while IFS=: read -r n _ u g _ h _ || [ -n "$n" ]; do
  [ "$u" = 0 ] && roots=\${roots:-$h}
  if [ -z "$name" ] && { [ "$n" = "$user" ] || [ "$u" = "$user" ]; }; then name=$n uid=$u gid=$g home=$h; fi
done < /etc/passwd
case \${uid:=$user} in *[!0-9]*) echo "unable to find user $user" >&2; exit 126;; esac
[ "$HOME" = "$roots" ] && export HOME="$home"
groups=--clear-groups
[ -n "$name" ] && [ "\${group:-$gid}" = "$gid" ] && groups=--init-groups
if setpriv --reuid 0 --regid 0 --init-groups true 2>/dev/null; then
  exec setpriv --reuid "$uid" --regid "\${group:-$gid}" $groups "$@"
elif [ $groups = --init-groups ] && command -v su >/dev/null; then
  exec su -p -s /bin/sh -c 'PATH=$1; shift; exec "$@"' -- "$name" sh "$PATH" "$@"
fi
echo "unable to become user $user without setpriv" >&2; exit 126`;

export function asUser(user: string, command: string[]): string[] {
  return user === 'root' ? command : ['sh', '-c', SWITCH_USER, 'sh', user, ...command];
}

/** Why the image is to blame for a command that could not start as its user, if it is. */
export function userFault(failure: string): string | undefined {
  const [cause, verb] = /unable to (find|become) user .*/.exec(failure) ?? [];
  return cause && `${cause}. ${verb === 'find' ? 'Add the user' : 'Install util-linux'} in the Dockerfile.`;
}
