def render_report(jobs, scores):
    return ""
