from django.urls import path

from conversations.review import reading, views

urlpatterns = [
    path("", views.log, name="review"),
    path("rows/", views.rows, name="review-rows"),
    path("calls/<int:pk>/", views.call, name="review-call"),
    path("calls/<int:pk>/verdict/", views.judge, name="verdict"),
    path("conversations/", reading.conversations, name="review-conversations"),
    path("conversations/<uuid:pk>/", reading.conversation, name="review-conversation"),
    path("answers/<int:pk>/verdict/", reading.judge_answer, name="answer-verdict"),
    path("dashboard/", views.figures, name="dashboard"),
    path("feedback/", reading.feedback, name="feedback"),
    path("export/<slug:kind>/", views.export, name="review-export"),
]
