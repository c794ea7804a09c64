from django.urls import path

from conversations.review import views

urlpatterns = [
    path("", views.log, name="review"),
    path("rows/", views.rows, name="review-rows"),
    path("calls/<int:pk>/", views.call, name="review-call"),
    path("calls/<int:pk>/verdict/", views.judge, name="verdict"),
    path("turns/<int:pk>/", views.turn, name="review-turn"),
    path("dashboard/", views.figures, name="dashboard"),
    path("feedback/", views.feedback, name="feedback"),
    path("export/<slug:kind>/", views.export, name="review-export"),
]
