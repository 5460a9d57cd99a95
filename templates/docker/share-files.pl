# Mounts the files of one container in another, all but /tests and /logs/verifier.
# Arguments: the id and the first process of the one, then those of the other.
#
# Each entry of / is mounted by itself. If / were shared whole, a background process could swap /tests for a folder of
# its own. So the tests cannot hard-link or rename a file from one top-level folder to another.
#
# It enters a container whose files are not trusted, so from then on it must load no module and start no program.
use strict;
use warnings;
use Fcntl qw(O_RDONLY O_WRONLY O_CREAT O_DIRECTORY O_NOFOLLOW S_ISDIR S_ISLNK);
use POSIX qw(uname ENOENT);

use constant { OPEN_TREE => 428, MOVE_MOUNT => 429, AT_FDCWD => -100, CLONE_NEWNS => 0x20000 };
# OPEN_TREE_CLONE, AT_SYMLINK_NOFOLLOW and AT_RECURSIVE; then MOVE_MOUNT_F_EMPTY_PATH.
use constant { WHOLE_COPY => 0x1 | 0x100 | 0x8000, FROM_DESCRIPTOR => 0x4 };

my $processor = (uname())[4];
my $setns = { x86_64 => 308, aarch64 => 268 }->{$processor} or die "the processor $processor is not supported\n";
my @folders = ('/dev', '/logs', '/');
my %own = map { $_ => 1 } qw(/proc /sys /dev /tests /logs /logs/verifier);

sub mounts_of {
  my ($id, $pid) = @_;
  chdir "/proc/$pid" or die "the container has ended\n";
  open my $groups, '<', 'cgroup' or die "the container has ended\n";
  open my $mounts, '<', 'ns/mnt' or die "cannot open the container's mounts: $!\n";
  # If the container has ended, its number may be that of one of the host's processes by now.
  grep { index($_, $id) >= 0 } <$groups> or die "process $pid is not the container's\n";
  return $mounts;
}

sub enter { syscall($setns, fileno $_[0], CLONE_NEWNS) == 0 or die "cannot enter the container: $!\n" }

# Goes into a folder, unless it is a link, and gives the names in it that are to be shared.
sub visit {
  my ($folder) = @_;
  sysopen my $handle, $folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW or return;
  chdir $handle and opendir my $listing, '.' or return;
  return 'shm' if $folder eq '/dev';
  return grep { !/\A\.\.?\z/ && !$own{ ($folder eq '/' ? '' : $folder) . "/$_" } } readdir $listing;
}

sub remove {
  my ($path) = @_;
  return if unlink $path;
  opendir my $listing, $path or return;
  remove("$path/$_") for grep { !/\A\.\.?\z/ } readdir $listing;
  rmdir $path;
}

sub take {
  my ($name) = @_;
  my $link = readlink $name;
  return { link => $link } if defined $link;
  my $descriptor = syscall(OPEN_TREE, AT_FDCWD, $name, WHOLE_COPY);
  return if $descriptor < 0 && $! == ENOENT;
  $descriptor >= 0 and open my $tree, '<&=', $descriptor or die "cannot copy the mount of $name: $!\n";
  my $mode = (stat $tree)[2];
  return S_ISLNK($mode) ? () : { tree => $tree, is_folder => S_ISDIR($mode) };
}

sub fits {
  my ($name, $entry) = @_;
  return $entry && $entry->{tree} && !-l $name && !-d $name == !$entry->{is_folder};
}

sub place {
  my ($name, $entry) = @_;
  return symlink $entry->{link}, $name if defined $entry->{link};
  $entry->{is_folder} ? mkdir $name : sysopen my $file, $name, O_WRONLY | O_CREAT | O_NOFOLLOW;
  my $none = '';
  syscall(MOVE_MOUNT, fileno $entry->{tree}, $none, AT_FDCWD, $name, FROM_DESCRIPTOR) == 0
    or $! == ENOENT
    or die "cannot mount $name: $!\n";
}

my ($from, $to) = (mounts_of(@ARGV[0, 1]), mounts_of(@ARGV[2, 3]));
my %entries;

enter $from;
for my $folder (@folders) {
  $entries{$folder}{$_} = take($_) for visit($folder);
}

enter $to;
unlink '/logs';
mkdir '/logs';
chmod 0777, '/logs';
# All is removed before anything is mounted, so that nothing of the first container's can be.
for my $folder (@folders) {
  fits($_, $entries{$folder}{$_}) or remove($_) for visit($folder);
}
for my $folder (@folders) {
  chdir $folder or die "cannot enter $folder: $!\n";
  $entries{$folder}{$_} and place($_, $entries{$folder}{$_}) for keys %{ $entries{$folder} };
}
