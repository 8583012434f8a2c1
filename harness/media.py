"""Videos made with the `ffmpeg` command."""

import subprocess

CAMERA = ["-pix_fmt", "yuv420p", "-bf", "0", "-g", "30", "-an"]
CODECS = {
    "h264": ["-c:v", "libx264", "-preset", "veryfast"],
    "h265": ["-c:v", "libx265", "-preset", "ultrafast", "-x265-params", "log-level=none"],
}


def ffmpeg(*arguments):
    """Run it, and give its last argument: the output. An output that exists already is kept."""
    if not arguments[-1].exists():
        subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *map(str, arguments)], check=True)
    return arguments[-1]


def fit_into(width, height, fps, *, whole=False):
    """A filter that fills the picture from the centre of any video, or shows all of it between bars."""
    way, trim = ("decrease", f"pad={width}:{height}:-1:-1") if whole else ("increase", f"crop={width}:{height}")
    return f"scale={width}:{height}:force_original_aspect_ratio={way},{trim},setsar=1,fps={fps}"


def join(paths, output, *, seconds, size=(640, 360), fps=15, whole=False, encoding=(*CODECS["h264"], *CAMERA)):
    """Exactly `seconds` of each video, looped if it is shorter, end to end."""
    inputs = [part for path in paths for part in ("-stream_loop", "-1", "-t", seconds + 1, "-i", path)]
    cut = f"{fit_into(*size, fps, whole=whole)},trim=end_frame={round(seconds * fps)},setpts=N/{fps}/TB"
    graph = "".join(f"[{n}:v]{cut}[v{n}];" for n in range(len(paths)))
    graph += "".join(f"[v{n}]" for n in range(len(paths))) + f"concat=n={len(paths)},fps={fps}"
    return ffmpeg(*inputs, "-filter_complex", graph, *encoding, output)


def repeat(path, output, seconds):
    """A video looped to a length, without encoding it again."""
    return ffmpeg("-stream_loop", "-1", "-i", path, "-t", seconds, "-c", "copy", output)


def shrink_to_side(path, output, *, right, still):
    """The video within the left or right third of the 16:9 picture `still`."""
    graph = "[1:v]scale=960:540,setsar=1[back];[0:v]scale=320:540:force_original_aspect_ratio=decrease[small];"
    graph += f"[back][small]overlay={'W-w' if right else 0}:(H-h)/2:shortest=1,format=yuv420p"
    return ffmpeg(
        "-i", path, "-loop", 1, "-framerate", 15, "-i", still, "-filter_complex", graph, "-an", *CODECS["h264"], output
    )


def blank_videos(folder):
    sources = {"black": "color=black", "grey": "color=gray", "noise": "color=gray,noise=alls=100:allf=t+u"}
    return [
        ffmpeg("-f", "lavfi", "-i", source, "-t", 3, "-pix_fmt", "yuv420p", *CODECS["h264"], folder / f"{name}.mp4")
        for name, source in sources.items()
    ]
