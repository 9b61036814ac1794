"""A person's git repository."""

import subprocess


class Repository:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "--initial-branch=main")
        self.git("config", "user.name", "Test")
        self.git("config", "user.email", "test@example.com")
        self.write(".gitignore", "build/\n")
        self.write("src/app.py", "one\n")
        self.commit("Begin")

    def git(self, *arguments, check=True):
        command = ["git", "--no-optional-locks", *map(str, arguments)]
        done = subprocess.run(command, cwd=self.path, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done.stdout.strip()

    def write(self, name, text):
        (self.path / name).parent.mkdir(exist_ok=True)
        (self.path / name).write_text(text)

    def commit(self, subject):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", subject)

    def subjects(self, revisions):
        return self.git("log", "--format=%s", revisions).splitlines()

    def own_branches(self):
        return self.git("branch", "--list", "wakeful/*", "--format=%(refname:short)").split()

    def snapshot(self):
        """The person's files, index, head, settings and branches, byte for byte."""
        in_git = [self.path / ".git" / name for name in ("HEAD", "index", "config")]
        files = [each for each in self.path.rglob("*") if ".git" not in each.parts]
        branches = self.git("for-each-ref").splitlines()
        return (
            {each: each.read_bytes() for each in (*files, *in_git) if each.is_file()},
            [each for each in branches if "/wakeful/" not in each],
        )
